import type { Command } from 'commander'
import { PATHS, SESSION, example, harnessOption, integerFrom, lookIn, withFilters, withOutput } from '../../commands/options.js'

export function addAdviceCommands(cutoff: Command): void {
  withFilters(example(cutoff.command('salvage'), 'salvage ~/.dsh --since 1d --out rescued'))
    .description('save the text of each dropped or cut call, with a prompt for resuming')
    .argument('[paths...]', PATHS)
    .requiredOption('--out <dir>', 'the folder to write in; nothing in it is overwritten')
    .action(async (paths, flags) => (await import('../../commands/salvage/run.js')).run(paths, flags))

  withOutput(example(cutoff.command('context'), 'context 9b9ae011 --window 128000'))
    .description('what filled the window, and what layered compaction would have freed')
    .argument('<session>', SESSION)
    .option('--window <tokens>', 'replay at this window (default: the logged one)', integerFrom(1))
    .addOption(lookIn())
    .addOption(harnessOption())
    .action(async (session, flags) => (await import('../../commands/context/run.js')).run(session, flags))

  withFilters(example(cutoff.command('tune'), 'tune ~/.dsh --since 2w'))
    .description('the output cap and idle timeout that fit your own work')
    .argument('[paths...]', PATHS)
    .option('--apply', "make the changes in the DSH home's settings, with a backup beside each file")
    .option('--profile <name>', 'the DSH profile that wrote the logs, where several disagree')
    .action(async (paths, flags) => (await import('../../commands/tune/run.js')).run(paths, flags))
}
