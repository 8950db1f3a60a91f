import { Option, type Command } from 'commander'
import { PATHS, example, withFilters } from '../options.js'

/** Stored evidence holds its own settings. */
const MAKING = [
  'out',
  'force',
  'lang',
  'harnessVersion',
  'control',
  'includeContent',
  'keepNames',
  'parent',
  'since',
  'until',
  'model',
  'harness',
]

export function evidenceCommand(cutoff: Command): void {
  withFilters(
    example(cutoff.command('evidence'), 'evidence ~/.dsh --parent 0d5e22a7 --harness-version 0.1.6 --out evidence'),
  )
    .description('write evidence.json, issue.md and report.html, safe to post')
    .argument('[paths...]', PATHS)
    .option('--out <dir>', 'the folder to write in')
    .option('--force', 'replace the evidence that is in that folder')
    .addOption(
      new Option('--lang <lang>', 'the language of the issue and the report (default: en)').choices(['en', 'zh']),
    )
    .option('--harness-version <version>', 'the version of the harness, which DSH does not record')
    .option('--control <id>', 'a session that succeeded at the same task (default: one from the family, if any)')
    .option('--keep-names', 'keep labels, paths, ids and private names, in place of stand-ins')
    .option('--include-content', 'add excerpts of prompts, errors and cut text, with secrets masked')
    .addOption(new Option('--verify <file>', 'recompute an evidence.json from the logs, and compare').conflicts(MAKING))
    .action(async (paths, flags) => (await import('./run.js')).run(paths, flags))
}
