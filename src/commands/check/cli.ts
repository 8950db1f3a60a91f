import { InvalidArgumentError, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters, withReporters } from '../options.js'

const addNames = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')]

function share(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+)(%?)$/.exec(text) ?? []
  const value = Number(percent ? `${digits}e-2` : digits)
  if (value <= 1) return value
  throw new InvalidArgumentError('Give a percentage such as 2%, or a share from 0 to 1.')
}

const SUMMARY = 'fail when recorded sessions lost work'
const NOTES = [
  'A continuation is automatic when no prompt came before it: a person\'s "continue", or a message that wakes the session, is not. A limit is named by words such as "output cap", max_tokens or "context window", or by the cap\'s size. A cancel passes survived, unless it follows a stall.',
  'An update of the baseline lowers or drops an entry only if its rule ran, its task is among the logs and no filter is given. It is refused when a log could not be read in full.',
]

export function checkCommand(cutoff: Command): void {
  const check = example(cutoff.command('check'), 'check recordings --rules default,calls-kept --junit cutoff.xml')
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('[paths...]', PATHS)
    .option(
      '--rules <names>',
      'any of calls-kept, continued, settled, parent-told, delivered (also AC1 to AC5, or AC for the five), survived, closed, stalls, overflows, all, default (delivered, survived, closed)',
      addNames,
    )
    .option('--allow-open', 'a session that is still open does not fail')
    .option('--allow-unknown', 'what the logs cannot show does not fail')
    .option('--allow-simulated', 'accept logs written by replay --emit')
    .option(
      '--max-continuations <n>',
      'the most continuations in a row that the rule continued allows (default: 4)',
      integerFrom(1),
    )
    .option('--max-cut-rate <share>', 'fail when more of the responses are cut, such as 2%', share)
    .option('--max-wasted-tokens <n>', 'fail when more output tokens are wasted', integerFrom(0))
    .option('--baseline <file>', 'fail only on what this file does not list')
    .option('--update-baseline', 'write the current failures to the baseline')
    .option('--config <file>', 'read settings from this file (default: cutoff.config.json, if there is one)')
    .option('--no-config', 'read no config file')
  withFilters(withReporters(check)).action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
