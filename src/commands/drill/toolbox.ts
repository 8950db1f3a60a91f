// Finds the tools that write, edit and run among those a request offers, by their schemas, and builds calls to them.
import { asArray, asObject, type JsonObject } from '../../session/json.js'
import type { Part } from '../replay/stand-in.js'
import type { OfferedTool, WireBlock } from './wire/protocol.js'

const PATH = /^(?:file_?path|path|absolute_?path|file_?name|file|target_?file)$/i
const CONTENT = /^(?:contents?|file_?text|text)$/i
const REMOVED = /^old_?(?:string|str|text)$/i
const INSERTED = /^new_?(?:string|str|text)$/i
const COMMAND = /^(?:command|cmd)$/i

/** Ends each piece but the last, when the next has to be added by an edit. */
const PLACEHOLDER = '@@MORE@@'

interface Tool extends OfferedTool {
  /** The names of the arguments that were looked for, in that order. */
  keys: string[]
}

export interface Piece extends Pick<Part, 'isFirst' | 'isLast'> {
  text: string
}

const propertiesOf = ({ schema }: OfferedTool): JsonObject => asObject(schema.properties)

/** Of several that fit, the one with the shortest name is the plainest. */
function find(tools: readonly OfferedTool[], name: RegExp, wanted: readonly RegExp[]): Tool | undefined {
  return tools
    .filter((tool) => name.test(tool.name))
    .map((tool) => {
      const offered = Object.keys(propertiesOf(tool))
      return { ...tool, keys: wanted.flatMap((pattern) => offered.find((key) => pattern.test(key)) ?? []) }
    })
    .filter(({ keys }) => keys.length === wanted.length)
    .sort((a, b) => a.name.length - b.name.length)[0]
}

function plainValue(schema: JsonObject, verb: RegExp): unknown {
  const choices = asArray(schema.enum)
  if (choices.length > 0) return choices.find((choice) => verb.test(String(choice))) ?? choices[0]
  const least = schema.minimum ?? 60_000
  const values: JsonObject = { boolean: false, number: least, integer: least, array: [], object: {} }
  return schema.default ?? values[String(schema.type)] ?? 'Drill step'
}

/** Other required arguments go first, so that a cut always falls in the payload. */
function callOf(tool: Tool, verb: RegExp, values: JsonObject): WireBlock {
  const others = asArray(tool.schema.required)
    .map(String)
    .filter((key) => !(key in values))
    .map((key) => [key, plainValue(asObject(propertiesOf(tool)[key]), verb)])
  return { type: 'tool-call', name: tool.name, text: JSON.stringify({ ...Object.fromEntries(others), ...values }) }
}

export class Toolbox {
  private readonly writer: Tool | undefined
  private readonly editor: Tool | undefined
  private readonly shell: Tool | undefined

  constructor(tools: readonly OfferedTool[]) {
    this.writer = find(tools, /write|create|save|editor/i, [PATH, CONTENT])
    this.editor = find(tools, /edit|replace/i, [PATH, REMOVED, INSERTED])
    this.shell = find(tools, /bash|shell|^sh$|exec|command|terminal|^run/i, [COMMAND])
  }

  has(kind: 'file' | 'command'): boolean {
    return (kind === 'file' ? this.writer : this.shell) !== undefined
  }

  /** How a file can be sent in more than one call, if at all. */
  get pieces(): 'piece' | 'append' | 'edit' | null {
    const offered = this.writer ? propertiesOf(this.writer) : {}
    if (asArray(asObject(offered.piece).enum).includes('next')) return 'piece'
    if (asObject(offered.append).type === 'boolean') return 'append'
    return this.editor ? 'edit' : null
  }

  write(path: string, text: string, options: { pathLast?: boolean; extra?: JsonObject } = {}): WireBlock {
    const [pathKey = '', contentKey = ''] = this.writer!.keys
    const [target, content] = [{ [pathKey]: path }, { [contentKey]: text }]
    const values = options.pathLast ? { ...content, ...target } : { ...target, ...content }
    return callOf(this.writer!, /create|write/, { ...options.extra, ...values })
  }

  piece(path: string, { text, isFirst, isLast }: Piece): WireBlock {
    if (isFirst && isLast) return this.write(path, text)
    if (this.pieces === 'piece')
      return this.write(path, text, { extra: { piece: isFirst ? 'first' : isLast ? 'last' : 'next' } })
    if (this.pieces === 'append') return this.write(path, text, { extra: { append: !isFirst } })
    const marked = isLast ? text : text + PLACEHOLDER
    if (isFirst) return this.write(path, marked)
    const [pathKey = '', removedKey = '', insertedKey = ''] = this.editor!.keys
    return callOf(this.editor!, /replace/, { [pathKey]: path, [removedKey]: PLACEHOLDER, [insertedKey]: marked })
  }

  run(command: string): WireBlock {
    const [key = ''] = this.shell!.keys
    const takesWords = asObject(propertiesOf(this.shell!)[key]).type === 'array'
    return callOf(this.shell!, /run|exec/, { [key]: takesWords ? ['sh', '-c', command] : command })
  }
}
