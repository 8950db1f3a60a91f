import { existsSync, readdirSync, rmSync, rmdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Content } from '../../output/atomic.js'
import { EXIT, reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles, type OutputFile } from '../../output/files.js'
import { tuneForLargeLogs } from '../../output/runtime.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { compareExtract } from './compare.js'
import { planExtract, type PlannedLog } from './index.js'
import { addExtract } from './render.js'

interface ExtractFlags extends OutputFlags {
  out: string
  in?: string
  plain?: boolean
  keepNames?: boolean
}

/** Part of a family would give other findings, so a failure takes back what was written. */
async function writeAll(out: string, logs: readonly PlannedLog[]): Promise<void> {
  const begun: string[] = []
  const files = logs.map(({ file: path, content }): OutputFile<Content> => {
    return { path, content: (write) => (begun.push(path), content(write)) }
  })
  try {
    await writeFiles(out, files, { shared: true })
  } catch (error) {
    for (const path of begun.slice(0, -1)) rmSync(join(out, path), { force: true })
    for (const path of begun)
      for (let folder = dirname(path); folder !== '.' && isEmpty(join(out, folder)); folder = dirname(folder))
        rmdirSync(join(out, folder))
    throw error
  }
}

const isEmpty = (folder: string): boolean => existsSync(folder) && readdirSync(folder).length === 0

export async function run(session: string, flags: ExtractFlags): Promise<void> {
  const page = newPage(flags)
  const { out, plain, keepNames } = flags
  checkOutputFolder(out)
  const { original, files, storedBytes, ...rest } = await planExtract(session, {
    in: flags.in === undefined ? [] : [flags.in],
    plain,
    keepNames,
  })
  tuneForLargeLogs(storedBytes)
  await writeAll(out, files)
  const differences = await compareExtract(
    original,
    files.map((copy) => join(out, copy.file)),
  )
  const { census } = original
  const standIns = original.standIns.filter(({ kind }) => kind !== 'other')
  const result = { ...rest, files: files.map(({ content: _, ...copy }) => copy), census, standIns, differences }
  reportProblems(result.problems)
  if (result.differences.length > 0) process.exitCode = EXIT.gateFailed
  if (flags.json) return printJson(result)
  addExtract(page, result, flags)
  return print(page)
}
