import { hash } from 'node:crypto'
import { existsSync, lstatSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { otherHomes } from '../../census/sources.js'
import { reportProblems } from '../../output/exit.js'
import { checkOutputFolder, makeRoom, type OutputFile } from '../../output/files.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { json } from '../../output/text.js'
import { InputError } from '../../session/session.js'
import { filtersOf, type FilterFlags } from '../flags.js'
import type { FinishFlags } from './finish/run.js'
import { listSalvage } from './index.js'
import { addSalvage } from './render.js'
import { resumePrompt } from './resume-prompt.js'
import { eachText } from './texts.js'

const MANIFEST = 'manifest.json'

type SalvageFlags = FilterFlags & FinishFlags

/** So that the same command can be run again, after an interrupt too. Any other file in the way stops it. */
function isThere(file: string, bytes: number, sha256: string): boolean {
  const stats = lstatSync(file, { throwIfNoEntry: false })
  return stats?.isFile() === true && stats.size === bytes && hash('sha256', readFileSync(file)) === sha256
}

export async function run(paths: string[], flags: SalvageFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  const { out } = flags
  checkOutputFolder(out)
  const finish = (flags.finish || flags.apply) && (await import('./finish/run.js')).finisherFor(flags, page)
  const { listing, saved, sessions } = await withProgress((onProgress) =>
    listSalvage(paths, { ...filters, onProgress }),
  )
  reportProblems(listing.problems)
  const { files } = listing
  const notes: OutputFile<string>[] = files.flatMap((file) =>
    file.prompt === null ? [] : { path: file.prompt, content: resumePrompt(file, resolve(out, file.file)) },
  )
  if (files.length > 0) notes.push({ path: MANIFEST, content: `${json(listing, 2)}\n` })
  const newTexts = saved.filter(({ file: { file, bytes, sha256 } }) => !isThere(join(out, file), bytes, sha256))
  const newNotes = notes.filter(
    ({ path, content }) => !isThere(join(out, path), Buffer.byteLength(content), hash('sha256', content)),
  )
  const missing = [...newTexts.map(({ file }) => ({ path: file.file })), ...newNotes]
  if (missing.length > 0) {
    if (newNotes.at(-1)?.path === MANIFEST && existsSync(join(out, MANIFEST)))
      throw new InputError(
        `${join(out, MANIFEST)}: already there, from other logs or from before they changed, so nothing was written; give the same paths as then, or another --out`,
      )
    const put = makeRoom(out, missing)
    await eachText(newTexts, ({ file }, text) => put({ path: file, content: text }))
    for (const note of newNotes) await put(note)
  }
  const finished = finish ? await finish(listing, saved) : undefined
  if (flags.json) return printJson({ ...listing, finished })
  if (sessions === 0) page.text('No session passes the filters.')
  else if (!finished?.length) addSalvage(page, listing, out, missing.length > 0)
  if (paths.length === 0 && !filters.harness)
    for (const harness of new Set(otherHomes().map((home) => home.harness)))
      page.text(`The logs of ${harness} were not read: give --harness ${harness}, with another --out.`)
  return print(page)
}
