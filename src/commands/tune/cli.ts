import type { Command } from 'commander'
import { PATHS, example, withFilters } from '../options.js'

export function tuneCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('tune'), 'tune ~/.dsh --since 2w'))
    .description('the output cap and idle timeout that fit your own work')
    .argument('[paths...]', PATHS)
    .option('--apply', "make the changes in the DSH home's settings, with a backup beside each file")
    .option('--profile <name>', 'the DSH profile that wrote the logs, where several disagree')
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
