import { join } from 'node:path'
import { addExtract } from './render.js'
import { compareExtract } from './compare.js'
import { extract } from './index.js'
import { EXIT, reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles } from '../../output/files.js'
import type { OutputFlags } from '../flags.js'
import { withInputs } from '../../cli/inputs.js'
import { newPage, print, printJson } from '../../output/terminal.js'

interface ExtractFlags extends OutputFlags {
  out: string
  in?: string
  plain?: boolean
}

export async function run(session: string, flags: ExtractFlags): Promise<void> {
  const page = newPage(flags)
  const { out, plain } = flags
  checkOutputFolder(out)
  const result = await withInputs([session], async ([file = session]) => {
    const { original, files, ...rest } = await extract(file, { in: flags.in === undefined ? [] : [flags.in], plain })
    await writeFiles(
      out,
      files.map(({ file: path, content }) => ({ path, content })),
    )
    const copies = files.map((copy) => join(out, copy.file))
    const listed = files.map(({ content: _, ...copy }) => copy)
    return { ...rest, files: listed, census: original.census, differences: await compareExtract(original, copies) }
  })
  reportProblems(result.problems)
  if (result.differences.length > 0) process.exitCode = EXIT.gateFailed
  if (flags.json) return printJson(result)
  addExtract(page, result, out)
  return print(page)
}
