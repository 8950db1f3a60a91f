import type { Command } from 'commander'
import { SESSION, example, harnessOption, integerFrom, lookIn, withOutput } from '../options.js'

export function inspectCommand(cutoff: Command): void {
  withOutput(example(cutoff.command('inspect'), 'inspect 9b9ae011 --turn 1 --step 23'))
    .description('each call rebuilt from its chunks, and where the cut fell')
    .argument('<session>', SESSION)
    .option('--turn <n>', 'only this turn', integerFrom(0))
    .option('--step <n>', 'only this step', integerFrom(0))
    .option('--all', 'every attempt, not only those with a finding')
    .addOption(lookIn())
    .addOption(harnessOption())
    .action(async (session, flags) => (await import('./run.js')).run(session, flags))
}
