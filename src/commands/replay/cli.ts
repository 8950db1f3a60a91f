import { Option, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters } from '../options.js'

export function replayCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('replay'), 'replay ~/.dsh --policy corrected --size 120000 --trace'))
    .description('what each engine would have made of the cuts, stalls and overflows')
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
