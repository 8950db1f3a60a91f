import { InvalidArgumentError, Option, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters } from '../../commands/options.js'

/** The flags that `reportGate` reads, besides `--json`. */
export const withReporters = (command: Command): Command =>
  command
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('--github', 'also print GitHub Actions annotations, and add to the step summary')
    .option('--all', 'list every result, not only those that need attention')
    .addOption(new Option('--quiet', 'print only the verdict line').conflicts('json'))

const addNames = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')]

function share(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+)(%?)$/.exec(text) ?? []
  const value = Number(percent ? `${digits}e-2` : digits)
  if (value <= 1) return value
  throw new InvalidArgumentError('Give a percentage such as 2%, or a share from 0 to 1.')
}

export function addGateCommands(cutoff: Command): void {
  const check = example(cutoff.command('check'), 'check recordings --rules default,AC --junit cutoff.xml')
    .description('fail when recorded sessions lost work')
    .argument('[paths...]', PATHS)
    .option(
      '--rules <names>',
      'any of AC1 to AC5, survived, closed, stalls, overflows, or the sets AC, all and default (AC5, survived, closed)',
      addNames,
    )
    .option('--allow-open', 'a session that is still open does not fail')
    .option('--allow-unknown', 'what the logs cannot show does not fail')
    .option('--allow-simulated', 'accept logs written by replay --emit')
    .option('--max-continuations <n>', "AC2's bound on continuations in a row (default: 4)", integerFrom(1))
    .option('--max-cut-rate <share>', 'fail when more of the responses are cut, such as 2%', share)
    .option('--max-wasted-tokens <n>', 'fail when more output tokens are wasted', integerFrom(0))
    .option('--baseline <file>', 'fail only on what this file does not list')
    .option('--update-baseline', 'write the current failures to the baseline')
    .option('--config <file>', 'read settings from this file (default: cutoff.config.json, if there is one)')
    .option('--no-config', 'read no config file')
  withFilters(withReporters(check)).action(async (paths, flags) => (await import('../../commands/check/run.js')).run(paths, flags))

  const compare = example(cutoff.command('compare'), 'compare before/ after/ --label 0.1.6 --label 0.2.0')
    .description('is B better than A: two sets of logs, two saved results, or one set split')
    .argument('[paths...]', 'A and B, each logs, a saved census or a saved drill; with --by or --save, any logs')
    .option('--label <name>', "a side's name; give it twice", (name, earlier: string[] = []) => [...earlier, name])
    .addOption(
      new Option('--by <what>', 'split one set, and compare its groups')
        .choices(['model', 'format', 'version', 'day'])
        .conflicts('label'),
    )
    .addOption(
      new Option('--unit <unit>', 'what counts as one independent observation (default: family)').choices([
        'family',
        'session',
      ]),
    )
    .option('--fail-on-regression', 'exit with 1 when B is shown to be worse')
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
  withFilters(withReporters(compare)).action(async (paths, flags) => (await import('../../commands/compare/run.js')).run(paths, flags))
}
