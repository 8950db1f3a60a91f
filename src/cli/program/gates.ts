import type { Command } from 'commander'

export function addGateCommands(cutoff: Command): void {
  void cutoff
}
