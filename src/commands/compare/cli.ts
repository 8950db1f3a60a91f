import { Option, type Command } from 'commander'
import { example, withFilters, withReporters } from '../options.js'

const SUMMARY = 'is B better than A: two sets of logs, two saved results, or one set split'
const NOTES = [
  'A side saved by --save holds more than one from census --json, which lacks the cost per file, and matches root sessions by title and not by first prompt. Files made by shell commands are not seen in that cost.',
  '--by compares each group with the one before it, or each model with the one used first. Sessions that lack the value, or used several models, are left out and counted.',
  "no-change needs the interval of the difference to lie within 10 points for shares of sessions, 5 for other shares, or half a wasted request; where A's own rate is higher, within that rate, up to twice those margins.",
]

export function compareCommand(cutoff: Command): void {
  const compare = example(cutoff.command('compare'), 'compare before/ after/ --label 0.1.6 --label 0.2.0')
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('[paths...]', 'A and B, each logs, a saved census or a saved drill; with --by or --save, any logs')
    .option('--label <name>', "a side's name; give it twice", (name, earlier: string[] = []) => [...earlier, name])
    .addOption(
      new Option('--by <what>', 'split one set, and compare its groups')
        .choices(['model', 'harness', 'format', 'version', 'day'])
        .conflicts('label'),
    )
    .addOption(
      new Option('--unit <unit>', 'what counts as one independent observation (default: family)').choices([
        'family',
        'session',
      ]),
    )
    .option(
      '--fail-on-regression',
      'exit with 1 when B is shown to be worse, and with 2 when there are too few to tell',
    )
    .addOption(
      new Option('--save <file>', 'compare nothing, but save the logs as a side for later').conflicts([
        'by',
        'label',
        'unit',
        'failOnRegression',
        'junit',
        'github',
        'quiet',
      ]),
    )
  withFilters(withReporters(compare)).action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
