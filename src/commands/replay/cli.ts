import { Option, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters } from '../options.js'

const SUMMARY = 'what each engine would have made of the cuts, stalls and overflows'
const NOTES = [
  "Each cut is replayed alone, until its work is settled. A log does not say who chose its cap, so the cap is respected unless you give --escalate. The stand-in for the model repeats its reasoning when a request is resent, succeeds with complete calls, meets a server's or a window's limit again, and gives up after 8 cuts that keep nothing. A compaction is taken to keep 30% of the prompt. Its cost, and that of the turn's closing request, are not counted.",
  "Calls half run went to their tools with their arguments closed for them. Calls reported are those that the model is told did not run. Model time is the wait for responses and retries. ≥ marks a sum to which some replay could add no figure. In a replayed stall, a continuation's tokens are an upper bound.",
]

export function replayCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('replay'), 'replay ~/.dsh --policy corrected --size 120000 --trace'))
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('[paths...]', PATHS)
    .addOption(
      new Option('--policy <name>', 'one policy (default: all, side by side)').choices([
        'dsh',
        'qwen-code',
        'corrected',
      ]),
    )
    .option('--cap <tokens>', 'try this cap, and backtest the whole responses above it', integerFrom(1))
    .option('--escalate', 'treat the cap as a default that the engine may raise')
    .option('--size <chars>', 'assumed full size of cut work (default: twice what streamed)', integerFrom(1))
    .option('--max-call-cuts <n>', 'go on after this many cuts of one call (default: 2)', integerFrom(0))
    .option('--max-text-cuts <n>', 'go on after this many cuts of one text (default: 3)', integerFrom(0))
    .option('--max-pieces <n>', 'the most pieces of one file (default: 16)', integerFrom(1))
    .option('--idle-timeout <ms>', 'the longest silence; 0 for no limit (default: 240000)', integerFrom(0))
    .option(
      '--max-lifetime <ms>',
      'the longest wait for one response; 0 for no limit (default: 900000)',
      integerFrom(0),
    )
    .option('--trace', 'show each engine event, and the notices that the model would get')
    .addOption(new Option('--emit <dir>', 'write the corrected run as simulated logs').conflicts(['cap', 'escalate']))
    .option('--all', 'list every replay, not only the worst')
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
