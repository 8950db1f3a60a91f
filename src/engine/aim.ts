// What a call is aimed at, and for a write, the text that it holds.
import { readArguments, streamedText, type Arguments } from '../session/arguments.js'
import { asString, parseObject, type JsonObject } from '../session/json.js'
import type { Call } from '../session/reply.js'
import { actionOf, type Tool, type ToolKind, type ToolTable } from '../session/tools.js'

export interface Write {
  tool: string
  path: string | null
  /** The argument that holds the text. */
  key: string
  /** Null when none streamed. */
  text: string | null
  textEnded: boolean
  /** The JSON broke and streamed on, so the model got further than `text`. */
  broke: boolean
  values: JsonObject
  /** The text is a patch that adds files, and names them itself. */
  isPatch: boolean
}

export interface Aim {
  kind: ToolKind
  path: string | null
  write: Write | null
}

const WRITE_NAME = /write|create|save|new_?file/i
const PATH = /^(?:(?:file|absolute|relative|target)_?)?(?:path|file)$|^file_?name$/i
const CONTENT = /^(?:(?:file|code)_?)?(?:contents?|text)$|^body$/i
const REPLACED = /^(?:old_?(?:string|str|text)|edits)$/i
const COMMAND = /^(?:command|cmd|script|code)$/i

/** What a tool does, told by its name and the names of its arguments. */
export function guessTool(name: string, keys: readonly string[]): Tool | null {
  const [pathKey, payloadKey, commandKey] = [PATH, CONTENT, COMMAND].map((form) => keys.find((key) => form.test(key)))
  if (keys.some((key) => REPLACED.test(key))) return { kind: 'edit', pathKey }
  if (payloadKey && WRITE_NAME.test(name) && (pathKey || /file|^write$/i.test(name)))
    return { kind: 'write', pathKey, payloadKey }
  return commandKey && !pathKey ? { kind: 'command', payloadKey: commandKey } : null
}

/** Of JSON that ends inside a string: the quote that opens it, which is the last that no backslash escapes. */
function openingQuote(json: string): number {
  for (let quote = json.lastIndexOf('"'); ; quote = json.lastIndexOf('"', quote - 1)) {
    let start = quote
    while (json[start - 1] === '\\') start--
    if ((quote - start) % 2 === 0) return quote
  }
}

/** Of open JSON the reader gives only strings and booleans. Closing the open string gives the others too. */
function valuesOf({ arguments: json }: Call, { state, values, open }: Arguments): JsonObject {
  if (state !== 'open' || typeof open?.text !== 'string') return values
  const closed = parseObject(`${json.slice(0, openingQuote(json))}""}`)
  return closed ? Object.fromEntries(Object.entries(closed).filter(([key]) => key !== open.key)) : values
}

/** With `resumesPatches`, a patch counts as a write. */
export function aimOf(call: Call, tools: ToolTable | undefined, resumesPatches: boolean = false): Aim {
  const args = readArguments(call.arguments)
  const action = actionOf(call.name, args, tools)
  const keys = [...Object.keys(args.values), ...(args.open ? [args.open.key] : [])]
  const isUnclear = action.kind === 'unknown' || (action.kind === 'write' && (!action.path || action.payload === null))
  const guess = isUnclear ? guessTool(call.name, keys) : null
  const kind = action.kind === 'unknown' ? (guess?.kind ?? action.kind) : action.kind
  const isPatch = resumesPatches && call.name === 'apply_patch'
  const path = action.path ?? (isUnclear ? asString(args.values[keys.find((key) => PATH.test(key)) ?? '']) : null)
  if (kind !== 'write' && !isPatch) return { kind, path, write: null }
  const key = guess?.payloadKey ?? action.payloadKey ?? 'content'
  const write = {
    tool: call.name,
    path: isPatch ? null : path,
    key,
    text: streamedText(args, key),
    // A cut call that parses was closed by its server, which says nothing of its text.
    textEnded: key in args.values && (call.complete || args.state !== 'complete'),
    broke: args.state === 'invalid',
    values: valuesOf(call, args),
    isPatch,
  }
  return { kind, path: write.path, write }
}

function segmentsOf(path: string): string {
  const segments: string[] = []
  for (const segment of path.toLowerCase().split(/[\\/]/))
    if (segment === '..' && segments.length > 0) segments.pop()
    else if (segment !== '.' && segment !== '') segments.push(segment)
  return segments.join('/')
}

const isRooted = (path: string): boolean => /^(?:[\\/~]|[a-z]:)/i.test(path)

/** The working folder is not known, so a relative path may be any absolute one that ends in it. */
export function mayBeSameFile(one: string, other: string): boolean {
  const [first, second] = [`/${segmentsOf(one)}`, `/${segmentsOf(other)}`]
  if (isRooted(one) === isRooted(other)) return first === second
  return isRooted(one) ? first.endsWith(second) : second.endsWith(first)
}
