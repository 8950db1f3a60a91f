import type { Command } from 'commander'
import { SESSION, example, harnessOption, integerFrom, lookIn, withOutput } from '../options.js'

export function contextCommand(cutoff: Command): void {
  withOutput(example(cutoff.command('context'), 'context 9b9ae011 --window 128000'))
    .description('what filled the window, and what layered compaction would have freed')
    .argument('<session>', SESSION)
    .option('--window <tokens>', 'replay at this window (default: the logged one)', integerFrom(1))
    .addOption(lookIn())
    .addOption(harnessOption())
    .action(async (session, flags) => (await import('./run.js')).run(session, flags))
}
