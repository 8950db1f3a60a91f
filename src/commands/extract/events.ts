// One DSH event to its copy, by allowlist. Text is kept only where a shape below says so, or when it is one of the
// harness's own words. Everything else becomes filler: unknown types, unknown keys and all that they hold.
import { SAYS_BAD_JSON } from '../../diagnoses/malformed-arguments.js'
import { PATCH_STOPPED } from '../../harnesses/dsh/runs.js'
import { BLOCK_LEFT_OPEN, STOP_REASON } from '../../session/cut.js'
import { asArray, asObject, asString, isObject, parseObject, type JsonObject } from '../../session/json.js'
import { soundsLikeOverflow } from '../../session/overflow.js'
import { USUAL_TOOLS, kindOfTool } from '../../session/tools.js'
import { COMMAND_NOT_DONE } from '../../harnesses/dsh/index.js'
import { aboutResponse, tellsOfCut } from '../../session/notice.js'
import { NEWS } from '../check/setbacks.js'
import { publicModel, publicName } from '../sharing/allowlist.js'
import {
  ERROR_PHRASES,
  EVENT_TYPES,
  KEYS,
  NOTICE_PHRASES,
  NUMBER_KEYS,
  WORDS,
  WORD_KEYS,
} from '../sharing/vocabulary.js'
import { fillArguments, type Disguise } from './arguments.js'
import { FilledStream } from './streams.js'

/** Gives the copy of a text, which is in `owner`. */
type Rule = (text: string, owner: JsonObject) => string
/** A list has the shape of its items. */
type Shape = Rule | Choice | { readonly [key: string]: Shape }

/** A shape that depends on the object. */
class Choice {
  constructor(readonly shapeOf: (value: JsonObject) => Shape) {}
}

const everywhere = (...patterns: RegExp[]): RegExp[] =>
  patterns.map(({ source, flags }) => new RegExp(source, `${flags}g`))
const CUT_PHRASES = everywhere(STOP_REASON, BLOCK_LEFT_OPEN, SAYS_BAD_JSON)
const PATCH_PHRASES = everywhere(PATCH_STOPPED, /\nOutcome unknown:\n/)

export class EventFiller {
  private readonly shapes: ReadonlyMap<string, Shape>
  private stream: FilledStream | null = null
  /** The ids of calls whose result is a child's report. */
  private readonly delegations = new Set<unknown>()

  constructor(
    private cwd: string | null,
    private readonly disguise: Disguise,
  ) {
    const { filler, labels, ruled, paths } = disguise
    const name: Rule = (text) => publicName(text) ?? filler.word(text)
    const model: Rule = (text) => publicModel(text) ?? filler.word(text)
    const label: Rule = (text) => labels.get(text) ?? filler.text(text)
    const told: Rule = (text) => filler.keeping(aboutResponse(text), [...NOTICE_PHRASES, ...ruled])
    const noticed: Rule = (text) => {
      const mark = COMMAND_NOT_DONE.exec(text)
      if (mark?.[0].startsWith('['))
        return filler.text(text, '', `${text.length > mark[0].length + 1 ? '\n' : ''}${mark[0]}]`)
      return mark ? filler.text(text, mark[0]) : filler.keeping(text, [...NOTICE_PHRASES, ...PATCH_PHRASES])
    }
    const message: Rule = (text) => this.errorMessage(text)
    const args: Rule = (text, owner) => this.args(asString(owner.name) ?? '', text)
    const piece: Rule = (text, owner) => this.stream?.next(owner.index, text) ?? filler.word(text)

    // Of a source that we do not know, the rules ask only whether it is news from another session.
    const origin: Rule = (text) => (WORDS.has(text) ? text : filler.keeping(text, everywhere(NEWS)))

    const failure = { code: name, message }
    const block = { id: name, name, arguments: args, text: (text: string): string => filler.prose(text) }
    const chunk = { id: name, name, text: piece, argumentsDelta: piece, block, reason: { failure } }
    const record = { id: name, name, texts: piece, args: piece, chunk }
    const response = { message: { content: block, source: { model } }, stream: record }
    const injected = {
      content: { text: told },
      source: { kind: origin, summary: told, senderSessionId: name, callId: name },
    }
    const input = new Choice(({ source }) => ((asObject(source).kind ?? 'user') === 'user' ? {} : injected))
    const result = new Choice(({ source }) => {
      const { callId } = asObject(source)
      const answer: Rule = (said, owner) => (tellsOfCut(said) ? told : noticed)(said, owner)
      const text = this.delegations.has(callId) ? told : disguise.cutCalls.has(callId) ? answer : noticed
      return { source: { callId: name }, toolCallId: name, content: { toolCallId: name, text, content: { text } } }
    })
    const dispatch = { rootCallId: name, parentCallId: name, subCallId: name, name, content: { text: noticed } }
    const sharing = (types: string, shape: Shape): [string, Shape][] => types.split(' ').map((type) => [type, shape])
    this.shapes = new Map<string, Shape>([
      ['session', { id: name, parentSession: name, cwd: (text): string => paths.of(text, null) }],
      ['working-directory/change', { cwd: (text): string => paths.of((this.cwd = text), null) }],
      ['request/header', { header: { config: { model }, tools: { name } } }],
      ...sharing('request/context compaction/summary', { model }),
      ...sharing('assistant/chunk text-chunks reasoning-chunks tool-call-chunks', record),
      ...sharing('assistant/message assistant/attempt', response),
      ['user/message', input],
      ['agent/inbox/spliced', { inserted: input }],
      ['tool/call', { callId: name, name, arguments: args }],
      ['tool/result', { message: result, error: failure }],
      ...sharing('tool/code-dispatch tool/code-dispatch-start tool/ptc-dispatch tool/ptc-dispatch-start', dispatch),
      ['llm/retry', { failure }],
      ['turn/end', { reason: { error: failure } }],
      ['compaction/end', { error: message }],
      ['subagent/descriptor', { label, agentModel: model }],
      ['subagent/catalog', { label, childId: name }],
    ])
  }

  header(header: JsonObject): JsonObject {
    return { ...asObject(this.fill(header, this.shapes.get('session'), '', {})), type: 'session' }
  }

  /** In v0, the events must be all those of one response, or of none. */
  events(events: readonly JsonObject[]): JsonObject[] {
    const records = events.flatMap(({ type, data }) => {
      if (/^assistant\/chunk$|-chunks$/.test(String(type))) return { ...asObject(data), type }
      return asArray(asObject(data).stream).map(asObject)
    })
    this.stream = new FilledStream(records, {
      prose: (text): string => this.disguise.filler.prose(text),
      args: (name, text): string => this.args(name, text),
    })
    return events.map((event) => this.event(event))
  }

  private event(event: JsonObject): JsonObject {
    const type = asString(event.type) ?? ''
    const known = EVENT_TYPES.has(type)
    const shape = {
      type: (): string => (known ? type : this.disguise.filler.word(type)),
      data: this.shapes.get(type) ?? {},
    }
    const copy = { ...asObject(this.fill(known ? event : { ...event, data: null }, shape, '', {})) }
    if (!known) copy.data = this.opaque(event.data)
    const { name, callId, arguments: values } = asObject(event.data)
    if (type === 'tool/call' && kindOfTool(asString(name) ?? '', USUAL_TOOLS) === 'delegate')
      this.delegations.add(callId)
    // A program's calls are logged with their arguments as an object.
    if (known && type.includes('-dispatch') && isObject(values)) {
      const filled = parseObject(this.args(asString(name) ?? '', JSON.stringify(values)))
      copy.data = { ...asObject(copy.data), arguments: filled }
    }
    return copy
  }

  private fill(value: unknown, shape: Shape | undefined, key: string, owner: JsonObject): unknown {
    if (typeof value === 'string' && typeof shape === 'function') return shape(value, owner)
    if (typeof value === 'string' && WORD_KEYS.has(key) && WORDS.has(value)) return value
    if (typeof value === 'number' && NUMBER_KEYS.has(key)) return value
    if (Array.isArray(value)) return value.map((item) => this.fill(item, shape, key, owner))
    if (!isObject(value)) return this.opaque(value)
    if (shape instanceof Choice) return this.fill(value, shape.shapeOf(value), key, owner)
    const entries = Object.entries(value).map(([name, item]) => {
      if (!KEYS.has(name)) return [this.disguise.filler.word(name), this.opaque(item)]
      return [name, this.fill(item, typeof shape === 'object' ? shape[name] : undefined, name, value)]
    })
    return Object.fromEntries(entries)
  }

  /** Keeps only the structure and the sizes. */
  private opaque(value: unknown): unknown {
    const { filler } = this.disguise
    if (typeof value === 'string') return filler.text(value)
    if (typeof value === 'number') return Number(filler.digits(String(value)))
    if (Array.isArray(value)) return value.map((item) => this.opaque(item))
    if (!isObject(value)) return value
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [filler.word(key), this.opaque(item)]))
  }

  private args(name: string, text: string): string {
    return fillArguments(name, text, this.cwd, this.disguise)
  }

  /** A provider's wording for an overflow is too free to keep, so the shortest one stands in for it. */
  private errorMessage(text: string): string {
    const filled = this.disguise.filler.keeping(text, [...ERROR_PHRASES, ...CUT_PHRASES])
    if (!soundsLikeOverflow(text) || soundsLikeOverflow(filled)) return filled
    const standIn = text.length < 'context size '.length ? '输入超' : 'context size '
    const marked = filled.replace(new RegExp(`[x\\n]{${standIn.length}}`), standIn)
    return marked === filled ? standIn + filled : marked
  }
}
