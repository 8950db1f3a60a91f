import type { Command } from 'commander'
import { PATHS, example, withFilters } from '../options.js'

const SUMMARY = 'the output cap and idle timeout that fit your own work'
const NOTES = [
  "A request reserves its whole cap, used or not: No room counts those whose prompt and that cap would not both fit the window. Only a stall shows the present timeout; without one, DSH's 300 s is assumed. Models that share a setting get the highest value that any needs and all can bear.",
  "In a DSH home, the file that wins is settings.yaml (until 0.2 imports it), else the home's cordis.patch.yml, else the profile's. The web profile compacts by agent presets, which are neither read nor changed, so there the cap goes only as high as the default headroom allows.",
]

export function tuneCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('tune'), 'tune ~/.dsh --since 2w'))
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('[paths...]', PATHS)
    .option('--apply', "make the changes in the DSH home's settings, with a backup beside each file")
    .option('--profile <name>', 'the DSH profile that wrote the logs, where several disagree')
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
