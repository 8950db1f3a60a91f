import { Option, type Command } from 'commander'
import { SESSION, example, withFilters } from '../options.js'

export function stepsCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('steps'), 'steps ~/.dsh --format csv > steps.csv'))
    .description("each attempt's tokens against the cap and the window")
    .argument('[sessions...]', `${SESSION}; with --format or --json, also whole folders (default: the DSH home)`)
    .addOption(
      new Option('--format <format>', 'flat records, one per attempt').choices(['csv', 'ndjson']).conflicts('json'),
    )
    .action(async (sessions, flags) => (await import('./run.js')).run(sessions, flags))
}
