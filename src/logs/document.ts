// JSON files that users keep: settings, baselines and saved results.
import { readFileSync, statSync } from 'node:fs'
import type { ZodType } from 'zod'
import { InputError } from '../session/session.js'
import { onDisk } from './pipes.js'
import { systemErrorMessage } from './problems.js'
import { firstBytes } from './stored.js'

const LARGEST_MIB = 256
const MOST_ISSUES = 5

/** Windows PowerShell's `>` writes UTF-16. */
const documentText = (bytes: Buffer): string =>
  new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes)

/** Enough of a file to tell what kind it is. */
export const documentStart = (path: string): string => documentText(firstBytes(path, 1024))

function readText(file: string): string {
  try {
    if (statSync(onDisk(file)).size <= LARGEST_MIB * 2 ** 20) return documentText(readFileSync(onDisk(file)))
  } catch (error) {
    throw new InputError(`${file}: ${systemErrorMessage(error)}`)
  }
  throw new InputError(`${file}: larger than ${LARGEST_MIB} MiB, the limit for a JSON file`)
}

export function readJson(file: string): unknown {
  const text = readText(file)
  if (text.trim() === '') throw new InputError(`${file}: the file is empty`)
  try {
    return JSON.parse(text)
  } catch (error) {
    const { message } = error as SyntaxError
    const conflict = text.search(/^<{7} /m)
    const at = conflict >= 0 ? conflict : Number(/at position (\d+)/.exec(message)?.[1])
    const line = Number.isNaN(at) ? '' : `:${text.slice(0, at).split('\n').length}`
    const cause = conflict >= 0 ? 'it holds a merge conflict' : message.replace(/\s+/g, ' ')
    throw new InputError(`${file}${line}: not valid JSON: ${cause}`)
  }
}

/** `what` names the kind of file, as in `a baseline`. */
export function validated<Document>(file: string, value: unknown, schema: ZodType<Document>, what: string): Document {
  const { data, error } = schema.safeParse(value)
  if (!error) return data
  // In another kind of file, or a later version of this kind, every other complaint is noise.
  const wrongKind = error.issues.filter(({ path }) => path[0] === 'schema')
  const lines = (wrongKind.length > 0 ? wrongKind : error.issues).slice(0, MOST_ISSUES).map(({ path, message }) => {
    const place = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('')
    return `${file}: not ${what} that this version can read: ${place && `${place.replace(/^\./, '')}: `}${message}`
  })
  throw new InputError(lines.join('\n'))
}
