import type { Command } from 'commander'

export function addDrillCommands(cutoff: Command): void {
  void cutoff
}
