import { Option, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters, withOutput } from './options.js'

export function addReplayCommands(cutoff: Command): void {
  withFilters(example(cutoff.command('replay'), 'replay ~/.dsh --policy corrected --size 120000'))
    .description('what a corrected engine would have delivered')
    .argument('[paths...]', PATHS)
    .addOption(new Option('--policy <name>', 'one policy (default: all, side by side)').choices(['dsh', 'corrected']))
    .option('--escalate', 'treat the logged cap as a default that the corrected engine may raise')
    .option('--size <chars>', 'assumed full size of cut work (default: twice what streamed)', integerFrom(1))
    .option('--max-call-cuts <n>', 'go on after this many cuts of one call (default: 2)', integerFrom(0))
    .option('--max-text-cuts <n>', 'go on after this many cuts of one text (default: 3)', integerFrom(0))
    .option('--all', 'list every cut')
    .action(async (paths, flags) => (await import('../replay.js')).run(paths, flags))

  withOutput(example(cutoff.command('demo'), 'demo --tz +08:00'))
    .description('the census and replay of a built-in synthetic incident')
    .action(async (flags) => (await import('../demo.js')).run(flags))
}
