import { Option, type Command } from 'commander'
import { PATHS, example, withFilters } from '../options.js'

export function censusCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('census'), 'census ~/.dsh --parent 0d5e22a7'))
    .description('what was lost, which sessions were cut, and what it cost')
    .argument('[paths...]', PATHS)
    .addOption(new Option('--quiet', 'print only the verdict lines').conflicts('json'))
    .addOption(
      new Option('--all-homes', "read every harness's home on this machine, as cutoff alone does").conflicts('in'),
    )
    .option('--all', 'list every loss, affected session and finding, not only the worst')
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
