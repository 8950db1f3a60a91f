import { lstatSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles, type OutputFile } from '../../output/files.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { json } from '../../output/text.js'
import { filtersOf, type FilterFlags } from '../flags.js'
import type { FinishFlags } from './finish/run.js'
import { listSalvage } from './index.js'
import { addSalvage } from './render.js'
import { resumePrompt } from './resume-prompt.js'

type SalvageFlags = FilterFlags & FinishFlags

/** So that the same command can be run again, after an interrupt too. Any other file in the way stops it. */
function isThere(folder: string, { path, content }: OutputFile): boolean {
  const [file, bytes] = [join(folder, path), Buffer.from(content)]
  const stats = lstatSync(file, { throwIfNoEntry: false })
  return stats?.isFile() === true && stats.size === bytes.length && readFileSync(file).equals(bytes)
}

export async function run(paths: string[], flags: SalvageFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  const { out } = flags
  checkOutputFolder(out)
  const finish = (flags.finish || flags.apply) && (await import('./finish/run.js')).finisherFor(flags, page)
  const { listing: result, saved } = await withProgress((onProgress) => listSalvage(paths, { ...filters, onProgress }))
  reportProblems(result.problems)
  const manifest = { ...result, files: result.files.map(({ text: _, ...file }) => file) }
  const outputs: OutputFile[] = result.files.flatMap((file) => [
    { path: file.file, content: file.text },
    ...(file.prompt === null ? [] : [{ path: file.prompt, content: resumePrompt(file, resolve(out, file.file)) }]),
  ])
  if (outputs.length > 0) outputs.push({ path: 'manifest.json', content: `${json(manifest, 2)}\n` })
  const missing = outputs.filter((output) => !isThere(out, output))
  if (missing.length > 0) await writeFiles(out, missing)
  if (finish) return finish(manifest, saved, missing.length > 0)
  if (flags.json) return printJson(manifest)
  addSalvage(page, result, out, missing.length > 0)
  return print(page)
}
