import type { Command } from 'commander'

export function addSharingCommands(cutoff: Command): void {
  void cutoff
}
