// Calls that a server failed to parse, and passed on as the model's text.
import { readArguments } from './arguments.js'
import { asString } from './json.js'
import type { Call, Reply } from './reply.js'

/** Any such markup holds one of these, however a log escapes its angle brackets. Each has a `_` or a `=`. */
export const MARKUP_WORDS = ['tool_call', 'invoke name=', 'function=']

/** DSML's prefix, or a namespace. */
const PREFIX = String.raw`(?:[｜|]+ ?DSML ?[｜|]+ ?|\w{1,20}:)?`
const WRAPPER = String.raw`${PREFIX}(?:tool_calls?|function_calls|calls)>`
const NAMED = (element: string, short: string): string =>
  String.raw`(?:${PREFIX}${element} name="([^"\n]{1,200})"[^<>\n]{0,80}|${short}=([^<>\s]{1,200}))>`

/** At the start of a line, or straight after a sentence. */
const OPENING = new RegExp(String.raw`(?<=^ {0,3}|[.!?。] ?)<(?:${WRAPPER}|${NAMED('invoke', 'function')})`, 'gm')
/** What a quoted wrapper holds is quoted too. */
const INSIDE_WRAPPER = new RegExp(String.raw`<${WRAPPER}\s*$`)
const BETWEEN = new RegExp(String.raw`(?:\s|</?${WRAPPER})*`, 'y')
const CALL = new RegExp(`<${NAMED('invoke', 'function')}`, 'y')
const PARAMETER = new RegExp(String.raw`\s*<${NAMED('parameter', 'parameter')}`, 'y')
const PARAMETER_END = new RegExp(`</${PREFIX}parameter>`, 'g')
const CALL_END = new RegExp(String.raw`\s*</${PREFIX}(?:invoke|function)>`, 'y')
const CUT_TAG = /\s*(?:<[^<>]{0,300})?$/y
const FENCE = /^ {0,3}(?:```|~~~)/gm
const MOST_OPENINGS = 50

/** Such a call has no id of its own. */
export const isLeakedId = (id: string): boolean => /^text-\d+$/.test(id)

export const isInFence = (before: string): boolean => (before.match(FENCE)?.length ?? 0) % 2 === 1

/** A piece of markup that is the model's own text, and not a tag. `open` is a value that was cut. */
export interface MarkupPart {
  role: 'name' | 'key' | 'value' | 'open' | 'json'
  /** The place of its call among the others. */
  call: number
  start: number
  text: string
}

class Scanner {
  readonly calls: Call[] = []
  readonly parts: MarkupPart[] = []

  constructor(
    readonly text: string,
    public at: number,
  ) {}

  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at
    const found = pattern.exec(this.text)
    if (found) this.at = pattern.lastIndex
    return found
  }

  note(role: MarkupPart['role'], start: number, text: string): string {
    this.parts.push({ role, call: this.calls.length, start, text })
    return text
  }

  /** Of a tag that was taken, in either of its forms. */
  nameIn({ 0: tag, 1: long, 2: short, index }: RegExpExecArray, role: 'name' | 'key'): string {
    return this.note(role, index + tag.indexOf('=') + (long === undefined ? '=' : '="').length, long ?? short!)
  }

  /** Up to the next `end`, which is passed; or all the rest, which is then `open`. */
  until(end: RegExp): { text: string; open: boolean } {
    const start = this.at
    const found = this.take(end)
    if (!found) this.at = this.text.length
    return { text: this.text.slice(start, found?.index), open: !found }
  }
}

type Parsed = Pick<Call, 'name' | 'arguments' | 'complete'>

function elementCall(scanner: Scanner, name: string): Parsed {
  const values = new Map<string, string>()
  const json = (): string => JSON.stringify(Object.fromEntries(values))
  for (let key; (key = scanner.take(PARAMETER));) {
    const from = scanner.at
    const { text, open } = scanner.until(PARAMETER_END)
    // The short form puts each value on lines of its own.
    const value = key[2] === undefined ? text : text.replace(open ? /^\n/ : /^\n|\n$/g, '')
    const start = from + Number(key[2] !== undefined && text.startsWith('\n'))
    values.set(scanner.nameIn(key, 'key'), scanner.note(open ? 'open' : 'value', start, value))
    if (open) return { name, arguments: json().slice(0, -2), complete: false }
  }
  const complete = scanner.take(CALL_END) !== null
  return { name, arguments: complete ? json() : json().slice(0, -1), complete }
}

function jsonCall(scanner: Scanner): Parsed | null {
  const text = scanner.note('json', scanner.at, scanner.until(/<\/tool_call>/g).text)
  const { state, values } = readArguments(text)
  const name = asString(values.name)
  if (name === null) return null
  const given = values.arguments ?? values.parameters ?? {}
  if (state === 'complete') return { name, arguments: asString(given) ?? JSON.stringify(given), complete: true }
  return { name, arguments: /"(?:arguments|parameters)"\s*:\s*([^]*)/.exec(text)?.[1] ?? '', complete: false }
}

/** Null unless the text is markup from `start` to its end. */
function callsFrom(text: string, start: number): Pick<Scanner, 'calls' | 'parts'> | null {
  const scanner = new Scanner(text, start)
  const { calls, parts } = scanner
  while (scanner.take(BETWEEN) && !scanner.take(CUT_TAG)) {
    const from = scanner.at
    const named = scanner.take(CALL)
    const call = named ? elementCall(scanner, scanner.nameIn(named, 'name')) : text[from] === '{' && jsonCall(scanner)
    if (!call) return null
    calls.push({ id: `text-${calls.length + 1}`, ...call, markupChars: scanner.at - from })
  }
  return calls.length > 0 ? { calls, parts } : null
}

/** Where the markup that ends the text begins, and its calls with their arguments as JSON. */
export function markupIn(text: string): { start: number; calls: Call[]; parts: MarkupPart[] } | null {
  if (!MARKUP_WORDS.some((word) => text.includes(word))) return null
  for (const { index: start } of [...text.matchAll(OPENING)].slice(0, MOST_OPENINGS)) {
    const before = text.slice(0, start)
    const found = !isInFence(before) && !INSIDE_WRAPPER.test(before.slice(-100)) && callsFrom(text, start)
    if (found) return { start, ...found }
  }
  return null
}

/** For a log's reply with no call of its own: the markup that ends its text is taken as its calls. */
export function withLeakedCalls(reply: Reply): Reply {
  const markup = reply.calls.length === 0 && markupIn(reply.text)
  return markup
    ? { ...reply, text: reply.text.slice(0, markup.start), calls: markup.calls, endedIn: 'tool-call' }
    : reply
}
