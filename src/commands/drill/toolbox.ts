// Finds the tools that write, edit and run among those a request offers, by their schemas, and builds calls to them.
import { asArray, asObject, type JsonObject } from '../../session/json.js'
import type { OfferedTool } from '../../wire/codec.js'
import type { Part } from '../replay/stand-in.js'
import type { Block } from './server/play.js'

const PATH = /^(?:file_?path|path|absolute_?path|file_?name|file|target_?file)$/i
const CONTENT = /^(?:contents?|file_?text|text)$/i
const REMOVED = /^old_?(?:string|str|text)$/i
const INSERTED = /^new_?(?:string|str|text)$/i
const COMMAND = /^(?:command|cmd)$/i
const PATCH = /^(?:input|patch(?:_?text)?)$/i
const EDITOR = /edit|replace/i

/** Ends each piece but the last, when the next has to be added by an edit. */
const PLACEHOLDER = '@@MORE@@'

interface Tool extends OfferedTool {
  /** The names of the arguments that were looked for, in that order. */
  keys: string[]
}

export interface Piece extends Pick<Part, 'isFirst' | 'isLast'> {
  text: string
}

const propertiesOf = (schema: JsonObject): JsonObject => asObject(schema.properties)

const keysIn = (schema: JsonObject, wanted: readonly RegExp[]): string[] =>
  wanted.flatMap((pattern) => Object.keys(propertiesOf(schema)).find((key) => pattern.test(key)) ?? [])

/** Of several that fit, the one with the shortest name is the plainest. */
function find(tools: readonly OfferedTool[], name: RegExp, wanted: readonly RegExp[]): Tool | undefined {
  return tools
    .filter((tool) => name.test(tool.name))
    .map((tool) => ({ ...tool, keys: keysIn(tool.parameters, wanted) }))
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
function callOf({ name, parameters }: Tool, verb: RegExp, values: JsonObject): Block {
  const others = asArray(parameters.required)
    .map(String)
    .filter((key) => !(key in values))
    .map((key) => [key, plainValue(asObject(propertiesOf(parameters)[key]), verb)])
  return { type: 'tool-call', name, text: JSON.stringify({ ...Object.fromEntries(others), ...values }) }
}

const plainCall = ({ name }: OfferedTool, text: string): Block => ({ type: 'tool-call', name, text, plain: true })

/** Codex's code mode has one tool, whose JavaScript calls those that its description lists. */
function scriptFor(tools: readonly OfferedTool[], inner: string): ((argument: unknown) => Block) | undefined {
  const tool = tools.find(({ plain, name, description }) => plain && name === 'exec' && description.includes(inner))
  return tool && ((argument): Block => plainCall(tool, `text(await tools.${inner}(${JSON.stringify(argument)}))`))
}

function patcherIn(tools: readonly OfferedTool[]): ((patch: string) => Block) | undefined {
  const plain = tools.find(({ name, plain }) => plain && name === 'apply_patch')
  if (plain) return (patch) => plainCall(plain, patch)
  const tool = find(tools, /^apply_patch$/, [PATCH])
  return tool ? (patch): Block => callOf(tool, /apply/, { [tool.keys[0]!]: patch }) : scriptFor(tools, 'apply_patch')
}

const patchOf = (head: string, text: string): string =>
  `*** Begin Patch\n${head}\n${text.replace(/\n$/, '').replace(/^/gm, '+')}\n*** End Patch\n`

function editorIn(tools: readonly OfferedTool[]): ((path: string, old: string, fresh: string) => Block) | undefined {
  const flat = find(tools, EDITOR, [PATH, REMOVED, INSERTED])
  const tool = flat ?? find(tools, EDITOR, [PATH, /^edits$/])
  if (!tool) return undefined
  const [pathKey = '', listKey = ''] = tool.keys
  const one = flat ? tool.parameters : asObject(asObject(propertiesOf(tool.parameters)[listKey]).items)
  const [removedKey, insertedKey] = keysIn(one, [REMOVED, INSERTED])
  if (!removedKey || !insertedKey) return undefined
  return (path, old, fresh) => {
    const edit = { [removedKey]: old, [insertedKey]: fresh }
    return callOf(tool, /replace/, { [pathKey]: path, ...(flat ? edit : { [listKey]: [edit] }) })
  }
}

function shellIn(tools: readonly OfferedTool[]): ((command: string) => Block) | undefined {
  const tool = find(tools, /bash|shell|^sh$|exec|command|terminal|^run/i, [COMMAND])
  const script = scriptFor(tools, 'exec_command')
  if (!tool) return script && ((cmd): Block => script({ cmd }))
  const [key = ''] = tool.keys
  const takesWords = asObject(propertiesOf(tool.parameters)[key]).type === 'array'
  return (command) => callOf(tool, /run|exec/, { [key]: takesWords ? ['sh', '-c', command] : command })
}

export class Toolbox {
  readonly run: ReturnType<typeof shellIn>
  private readonly writer: Tool | undefined
  private readonly edit: ReturnType<typeof editorIn>
  /** Only where there is no plainer way to write. */
  private readonly patch: ReturnType<typeof patcherIn>

  constructor(tools: readonly OfferedTool[]) {
    this.writer = find(tools, /write|create|save|editor/i, [PATH, CONTENT])
    this.patch = this.writer ? undefined : patcherIn(tools)
    this.edit = editorIn(tools)
    this.run = shellIn(tools)
  }

  has(kind: 'file' | 'command'): boolean {
    return (kind === 'file' ? (this.writer ?? this.patch) : this.run) !== undefined
  }

  /** How a file can be sent in more than one call, if at all. A patch takes only whole lines. */
  get pieces(): 'piece' | 'append' | 'edit' | 'patch' | null {
    if (this.patch) return 'patch'
    const offered = this.writer ? propertiesOf(this.writer.parameters) : {}
    if (asArray(asObject(offered.piece).enum).includes('next')) return 'piece'
    if (asObject(offered.append).type === 'boolean') return 'append'
    return this.edit ? 'edit' : null
  }

  write(path: string, text: string, options: { pathLast?: boolean; extra?: JsonObject } = {}): Block {
    if (this.patch) return this.patch(patchOf(`*** Add File: ${path}`, text))
    const [pathKey = '', contentKey = ''] = this.writer!.keys
    const [target, content] = [{ [pathKey]: path }, { [contentKey]: text }]
    const values = options.pathLast ? { ...content, ...target } : { ...target, ...content }
    return callOf(this.writer!, /create|write/, { ...options.extra, ...values })
  }

  piece(path: string, { text, isFirst, isLast }: Piece): Block {
    if (isFirst && isLast) return this.write(path, text)
    if (this.pieces === 'piece')
      return this.write(path, text, { extra: { piece: isFirst ? 'first' : isLast ? 'last' : 'next' } })
    if (this.pieces === 'append') return this.write(path, text, { extra: { append: !isFirst } })
    const marked = isLast ? text : text + PLACEHOLDER
    if (isFirst) return this.write(path, marked)
    return (
      this.patch?.(patchOf(`*** Update File: ${path}\n@@\n-${PLACEHOLDER}`, marked)) ??
      this.edit!(path, PLACEHOLDER, marked)
    )
  }
}
