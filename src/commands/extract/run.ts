import { join } from 'node:path'
import { EXIT, reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles } from '../../output/files.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { compareExtract } from './compare.js'
import { extract } from './index.js'
import { addExtract } from './render.js'

interface ExtractFlags extends OutputFlags {
  out: string
  in?: string
  plain?: boolean
}

export async function run(session: string, flags: ExtractFlags): Promise<void> {
  const page = newPage(flags)
  const { out, plain } = flags
  checkOutputFolder(out)
  const { original, files, ...rest } = await extract(session, { in: flags.in === undefined ? [] : [flags.in], plain })
  await writeFiles(
    out,
    files.map(({ file: path, content }) => ({ path, content })),
    { shared: true },
  )
  const differences = await compareExtract(
    original,
    files.map((copy) => join(out, copy.file)),
  )
  const result = { ...rest, files: files.map(({ content: _, ...copy }) => copy), census: original.census, differences }
  reportProblems(result.problems)
  if (result.differences.length > 0) process.exitCode = EXIT.gateFailed
  if (flags.json) return printJson(result)
  addExtract(page, result, out)
  return print(page)
}
