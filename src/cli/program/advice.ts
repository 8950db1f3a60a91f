import type { Command } from 'commander'

export function addAdviceCommands(cutoff: Command): void {
  void cutoff
}
