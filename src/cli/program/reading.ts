import { Option, type Command } from 'commander'
import { PATHS, SESSION, example, harnessOption, integerFrom, lookIn, withFilters, withOutput } from '../../commands/options.js'

export function addReadingCommands(cutoff: Command): void {
  withFilters(example(cutoff.command('census'), 'census ~/.dsh --parent 0d5e22a7'))
    .description('which sessions were cut, what was lost, and what it cost')
    .argument('[paths...]', PATHS)
    .addOption(new Option('--quiet', 'print only the verdict lines').conflicts('json'))
    .option('--all', 'list every affected session and finding, not only the worst')
    .action(async (paths, flags) => (await import('../../commands/census/run.js')).run(paths, flags))

  withFilters(example(cutoff.command('steps'), 'steps ~/.dsh --format csv > steps.csv'))
    .description("each attempt's tokens against the cap and the window")
    .argument('[sessions...]', `${SESSION}; with --format or --json, also whole folders (default: the DSH home)`)
    .addOption(
      new Option('--format <format>', 'flat records, one per attempt').choices(['csv', 'ndjson']).conflicts('json'),
    )
    .addOption(lookIn())
    .action(async (sessions, flags) => (await import('../../commands/steps/run.js')).run(sessions, flags))

  withOutput(example(cutoff.command('inspect'), 'inspect 9b9ae011 --turn 1 --step 23'))
    .description('each call rebuilt from its chunks, and where the cut fell')
    .argument('<session>', SESSION)
    .option('--turn <n>', 'only this turn', integerFrom(0))
    .option('--step <n>', 'only this step', integerFrom(0))
    .option('--all', 'every attempt, not only those with a finding')
    .addOption(lookIn())
    .addOption(harnessOption())
    .action(async (session, flags) => (await import('../../commands/inspect/run.js')).run(session, flags))
}
