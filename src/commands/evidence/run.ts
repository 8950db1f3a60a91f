import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { placesOf } from '../../census/ids.js'
import { EXIT, reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles } from '../../output/files.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson, zoneOf } from '../../output/terminal.js'
import { InputError, type Problem } from '../../session/session.js'
import { filtersOf, within, type FilterFlags } from '../flags.js'
import { addStandIns } from '../sharing/render.js'
import type { NameOptions, StandIn } from '../sharing/stand-ins.js'
import { evidence } from './index.js'
import { addEvidence, addVerification } from './render.js'
import { verifyEvidence } from './verify.js'

interface EvidenceFlags extends FilterFlags, NameOptions {
  out?: string
  verify?: string
  lang?: 'en' | 'zh'
  harnessVersion?: string
  control?: string
  includeContent?: boolean
  force?: boolean
}

export async function run(paths: string[], flags: EvidenceFlags): Promise<void> {
  if (flags.verify !== undefined) return verify(flags.verify, paths, flags)
  const { out, harnessVersion, control, includeContent, keepNames, lang, force } = flags
  if (out === undefined && !flags.json)
    throw new InputError('give --out DIR to write evidence, or --verify FILE to check it')
  const page = newPage(flags)
  const onStandIns = (all: StandIn[]): void => addStandIns(page, all)
  const options = { ...filtersOf(flags), harnessVersion, control, includeContent, keepNames, onStandIns }
  if (out !== undefined) checkOutputFolder(out)
  const { document, problems } = await withProgress(async (onProgress) => {
    const found: Problem[] = []
    const onProblems = (all: Problem[]): void => void found.push(...all)
    return { document: await evidence(paths, { ...options, onProgress, onProblems }), problems: found }
  })
  reportProblems(problems)
  if (out !== undefined) {
    // ECharts is loaded only to draw.
    const { CHART_NAMES } = await import('./documents/charts.js')
    const { evidenceFiles } = await import('./documents/files.js')
    // An offset tells where the poster lives.
    const files = await evidenceFiles(document, { lang, zone: zoneOf(flags) ?? (keepNames ? undefined : 'UTC') })
    const taken = files.map(({ path }) => join(out, path)).findLast(existsSync)
    if (taken && !force)
      throw new InputError(`${taken}: already there, so nothing was written; give --force to replace it`)
    await writeFiles(out, files, { replace: force, shared: !includeContent })
    // A chart that could not be drawn this time must not be left over from other evidence.
    const stale = CHART_NAMES.map((name) => `${name}.svg`).filter((name) => !files.some(({ path }) => path === name))
    if (force) for (const name of stale) rmSync(join(out, name), { force: true })
    if (!flags.json) addEvidence(page, document, files, { out, paths: await placesOf(paths, within(flags)) })
  }
  if (!flags.json) return print(page)
  // Standard output is the evidence itself, so the stand-ins are shown only where a person is looking.
  if (process.stderr.isTTY) process.stderr.write(String(page).trimStart())
  return printJson(document)
}

async function verify(file: string, paths: string[], flags: EvidenceFlags): Promise<void> {
  const page = newPage(flags)
  const result = await verifyEvidence(file, await placesOf(paths, within(flags)))
  reportProblems(result.problems)
  if (!result.verified) process.exitCode = result.intact ? EXIT.partlyRead : EXIT.gateFailed
  if (flags.json) return printJson(result)
  addVerification(page, result)
  return print(page)
}
