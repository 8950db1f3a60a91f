import { Option, type Command } from 'commander'
import { SESSION, example, withFilters } from '../options.js'

const SUMMARY = "each attempt's tokens against the cap and the window"
const NOTES = [
  'promptTokens includes cached input, and outputTokens includes reasoning. No event marks a request, so times run from the last event before the response, and the wait for the first token counts as a silence. In a long session, a column of the chart shows the highest of its responses.',
  'In CSV, what is not logged is an empty cell, and text that a spreadsheet would run as a formula gets a leading quote.',
]

export function stepsCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('steps'), 'steps ~/.dsh --format csv > steps.csv'))
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('[sessions...]', `${SESSION}; with --format or --json, also whole folders (default: the DSH home)`)
    .addOption(
      new Option('--format <format>', 'flat records, one per attempt').choices(['csv', 'ndjson']).conflicts('json'),
    )
    .action(async (sessions, flags) => (await import('./run.js')).run(sessions, flags))
}
