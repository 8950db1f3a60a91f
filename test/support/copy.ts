import { compareExtract } from '../../src/commands/extract/compare.js'
import { extract } from '../../src/commands/extract/index.js'
import { census } from '../../src/index.js'
import { fileWith, scratch } from './helpers.js'

/** Writes an extract, and reads it back. */
export async function copy(source, options = {}) {
  const { files, original, added } = await extract(source, { plain: true, ...options })
  const out = scratch()
  const copies = files.map(({ file, content }) => fileWith(content, file, out))
  // Joined, so that text which is split across deltas is seen too.
  const text = files.map(({ file, content }) => file + String(content).replaceAll('","', '')).join('')
  return { out, copies, text, original, added, differences: await compareExtract(original, copies) }
}

export const findingsIn = async (path) => (await census([path])).sessions.flatMap(({ findings }) => findings)

export const callsOf = async (path) => (await findingsIn(path)).flatMap(({ calls }) => calls)
