import type { Command } from 'commander'
import { PATHS, example, withFilters } from '../options.js'

export function salvageCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('salvage'), 'salvage ~/.dsh --since 1d --out rescued'))
    .description('get the lost text back, with one prompt to finish each file')
    .argument('[paths...]', PATHS)
    .requiredOption('--out <dir>', 'the folder to write in; nothing in it is overwritten')
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
