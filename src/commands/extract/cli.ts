import type { Command } from 'commander'
import { SESSION, example, lookIn, withOutput } from '../options.js'

export function extractCommand(cutoff: Command): void {
  withOutput(example(cutoff.command('extract'), 'extract 0d5e22a7 --out test/recordings/cut-write'))
    .description('copy a session and its descendants with their text replaced by filler')
    .argument('<session>', SESSION)
    .requiredOption('--out <dir>', 'the folder to write in; nothing in it is overwritten')
    .option('--plain', 'write plain JSONL instead of zstd')
    .option('--keep-names', 'keep labels, paths in the project, ids and private names, in place of stand-ins')
    .addOption(lookIn())
    .action(async (session, flags) => (await import('./run.js')).run(session, flags))
}
