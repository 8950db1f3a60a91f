// One settings file. A number is spliced into its text, since writing a parsed document back would restyle the rest.
import { isUtf8 } from 'node:buffer'
import { lstatSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { isCollection, isMap, isScalar, isSeq, parseDocument, stringify } from 'yaml'
import type { Document, ParsedNode, YAMLMap, YAMLSeq } from 'yaml'
import { systemErrorMessage } from '../../../logs/problems.js'
import type { Step } from './keys.js'
import { Undecided } from './undecided.js'
import { childOf, positionIn, withLeaf } from './values.js'

const LARGEST_MIB = 1
const BOM = '\uFEFF'

export interface SettingsFile {
  path: string
  /** The same for two links to one file. */
  realPath: string
  /** Null if there is no such file. */
  text: string | null
  /** A `!!js` expression stays a string: nothing is ever run. */
  value: unknown
  modifiedAt: number
}

/** @internal */
export const documentOf = (text: string): Document.Parsed =>
  parseDocument(text, { prettyErrors: false, logLevel: 'error' })

/** Undefined if it is not valid. */
function valueOf(document: Document.Parsed): unknown {
  try {
    return document.errors.length === 0 ? document.toJS() : undefined
  } catch {
    return undefined
  }
}

export function readSettingsFile(path: string): SettingsFile {
  const refusal = (cause: string): Undecided => new Undecided('unreadable', `${path}${cause}.`)
  try {
    if (!lstatSync(path, { throwIfNoEntry: false }))
      return { path, realPath: path, text: null, value: null, modifiedAt: 0 }
    const stats = statSync(path)
    if (!stats.isFile()) throw refusal(': not a file')
    if (stats.size > LARGEST_MIB * 2 ** 20) throw refusal(`: larger than ${LARGEST_MIB} MiB, the limit for settings`)
    const bytes = readFileSync(path)
    if (!isUtf8(bytes)) throw refusal(': not UTF-8; save it as UTF-8')
    const text = bytes.toString()
    const document = documentOf(text.replace(/^\uFEFF/, ''))
    const value = valueOf(document)
    if (value !== undefined) return { path, realPath: realpathSync(path), text, value, modifiedAt: stats.mtimeMs }
    // The library's own message may quote the file.
    const { code = 'BAD_ALIAS', pos } = document.errors[0] ?? {}
    const line = pos ? `:${text.slice(0, pos[0] + Number(text.startsWith(BOM))).split('\n').length}` : ''
    throw refusal(`${line}: not valid YAML (${code.toLowerCase().replaceAll('_', ' ')})`)
  } catch (error) {
    throw error instanceof Undecided ? error : refusal(`: ${systemErrorMessage(error)}`)
  }
}

type Splice = readonly [start: number, end: number, text: string]

const inline = (value: unknown): string => stringify(value, { collectionStyle: 'flow', lineWidth: 0 }).trim()

/** The lines of `value`, after the line in which `position` falls. */
function linesAfter(text: string, position: number, indent: number, value: unknown): Splice {
  const lineEnd = text.indexOf('\n', position)
  const at = lineEnd < 0 ? text.length : lineEnd + 1
  const lines = stringify(value, { lineWidth: 0 }).replace(/^(?=.)/gm, ' '.repeat(indent))
  return [at, at, lineEnd < 0 && text !== '' ? `\n${lines}` : lines]
}

/** `addition` is a collection of the same kind, with one member. */
function added(text: string, collection: YAMLMap.Parsed | YAMLSeq.Parsed, addition: unknown): Splice {
  const [start, end] = collection.range
  const column = start - (text.lastIndexOf('\n', start) + 1)
  if (!collection.flow) return linesAfter(text, end - 1, column, addition)
  const last = isMap(collection) ? collection.items.at(-1)?.value : collection.items.at(-1)
  const member = inline(addition).slice(1, -1).trim()
  if (last) return [last.range[1], last.range[1], `, ${member}`]
  const isFresh = column === 0 && end - start === '[]'.length
  return isFresh ? [start, end, stringify(addition).trim()] : [start + 1, start + 1, ` ${member} `]
}

function spliceFor(text: string, node: ParsedNode | null, value: unknown, path: readonly Step[], leaf: number): Splice {
  const [step, ...rest] = path
  const fresh = withLeaf(undefined, path, leaf)
  if (node === null) return linesAfter(text, text.length - 1, 0, fresh)
  if (step === undefined || !isCollection(node)) {
    const [start, end] = node.range
    return [
      start,
      end,
      `${start === end && text[start - 1] === ':' ? ' ' : ''}${inline(fresh)}${text[end] === '#' ? ' ' : ''}`,
    ]
  }
  const child = isSeq(node)
    ? typeof step !== 'string' && node.items[positionIn(value, step)]
    : node.items.find(({ key }) => isScalar(key) && String(key.value) === step)?.value
  return child ? spliceFor(text, child, childOf(value, step), rest, leaf) : added(text, node, fresh)
}

/** The text with `leaf` at `path`; null unless that is then all that it says differently. */
export function withNumber(stored: string, path: readonly Step[], leaf: number): string | null {
  const bom = stored.startsWith(BOM) ? BOM : ''
  const text = stored.slice(bom.length)
  const document = documentOf(text)
  const value = valueOf(document)
  const [start, end, inserted] = spliceFor(text, document.contents, value, path, leaf)
  const edited = text.slice(0, start) + inserted.replaceAll('\n', /\r?\n/.exec(text)?.[0] ?? '\n') + text.slice(end)
  const result = documentOf(edited)
  return isDeepStrictEqual(valueOf(result), withLeaf(value, path, leaf)) ? bom + edited : null
}
