// One DSH event to its copy: which of its texts keep what.
import { asArray, asObject, asString, isObject, parseObject, type JsonObject } from '../../session/json.js'
import type { BlockKind } from '../../session/reply.js'
import { NEWS } from '../check/setbacks.js'
import type { WordKind } from '../sharing/stand-ins.js'
import { EVENT_TYPES, WORDS } from '../sharing/vocabulary.js'
import { fillArguments } from './arguments.js'
import type { Disguise } from './disguise.js'
import { noise, noiseFor } from './filler.js'
import { fillAnswer, fillReasoning } from './prose.js'
import { ShapeWriter, Whole, type Rule, type Shape } from './shape.js'
import { FilledStream, type BlockFillers } from './streams.js'
import type { Answered } from './texts.js'

const { stringify } = JSON

/** A call's arguments are logged four times, with those of its response's other calls between them. */
const RECENT_CALLS = 8

interface FilledCall {
  name: string
  text: string
  filled: string
  json: string
}

const CHUNK_TYPES = new Set<unknown>(['assistant/chunk', 'text-chunks', 'reasoning-chunks', 'tool-call-chunks'])

const sized: Rule = (text) => `"${noiseFor(text)}"`

const gaps: Rule = (list) => (/^\[[\d,]*\]$/.test(list) ? list : '[]')

export class EventFiller {
  private readonly writer: ShapeWriter
  private readonly shapes: ReadonlyMap<string, Shape>
  private stream: FilledStream | null = null
  private recent: FilledCall[] = []
  private readonly latest: Partial<Record<BlockKind, { text: string; filled: string }>> = {}
  private readonly blockFillers: BlockFillers = {
    prose: (type, text) => this.prose(type, text),
    args: (name, text) => this.args(name, text).filled,
  }
  /** The tool of each call of the latest response. */
  private readonly tools = new Map<unknown, string>()

  constructor(
    private cwd: string | null,
    private readonly disguise: Disguise,
  ) {
    const { standIns } = disguise.names
    this.writer = new ShapeWriter((text) => stringify(standIns.of('other', text)))
    this.shapes = this.eventShapes()
  }

  header(header: JsonObject): string {
    return this.writer.write(header, this.shapes.get('session'))
  }

  /** In v0, the events must be all those of one response, or of none. */
  events(events: readonly JsonObject[]): string[] {
    const records: JsonObject[] = []
    for (const { type, data } of events) {
      if (CHUNK_TYPES.has(type)) records.push({ ...asObject(data), type })
      else for (const record of asArray(asObject(data).stream)) records.push(asObject(record))
    }
    this.stream = records.length > 0 ? new FilledStream(records, this.blockFillers) : null
    return events.map((event) => this.event(event))
  }

  private event(event: JsonObject): string {
    const type = asString(event.type) ?? ''
    const { name, callId } = asObject(event.data)
    if (type === 'assistant/message') this.tools.clear()
    else if (type === 'tool/call') this.tools.set(callId, asString(name) ?? '')
    const shape = this.shapes.get(type)
    return shape ? this.writer.write(event, shape) : this.writer.write({ ...event, data: {} })
  }

  private eventShapes(): Map<string, Shape> {
    const { filler, labels, names, paths, texts } = this.disguise
    const { writer } = this
    const rule =
      (copy: (text: string, owner: JsonObject) => string): Rule =>
      (text, owner) =>
        stringify(copy(text, owner))
    // A name mostly comes several times in a row.
    const named = (kind: WordKind): Rule => {
      let last = { name: '', json: '""' }
      return (name) => (last.name === name ? last : (last = { name, json: stringify(names.of(kind, name)) })).json
    }
    const providerName = named('provider')
    const [session, id, name, model] = (['session', 'call', 'tool', 'model'] as const).map(named) as [
      Rule,
      Rule,
      Rule,
      Rule,
    ]
    const other = rule((text) => names.standIns.of('other', text))
    const provider: Rule = (text, owner) => (WORDS.has(text) ? stringify(text) : providerName(text, owner))
    const label = rule((text) => labels.get(text) ?? filler.word(text))
    const error = rule((text) => texts.error(text))
    const failure = { code: named('code'), message: error }
    const route = { model, provider }
    const blocks = { text: sized }

    const args: Rule = (text, owner) => this.args(asString(owner.name) ?? '', text).json
    const prose = rule((text, { type }) => this.prose(type === 'reasoning' ? type : 'text', text))
    const piece: Rule = (_, owner) => this.stream?.next(owner) || '""'
    const pieces = new Whole((_, owner) => `[${this.stream?.next(owner) ?? ''}]`)
    const block = { id, name, arguments: args, text: prose }
    const chunk = {
      id,
      name,
      text: piece,
      argumentsDelta: piece,
      block,
      reason: { failure },
      replayState: { response: route },
    }
    const record = { id, name, dt: gaps, texts: pieces, args: pieces, chunk }
    const response = {
      message: { content: block, source: { ...route, replayState: chunk.replayState } },
      stream: record,
    }

    // Of a source that we do not know, the rules ask only whether it is news from another session.
    const origin = rule((text) =>
      WORDS.has(text) ? text : [NEWS.exec(text)?.[0] ?? [], names.standIns.of('other', text)].flat().join('-'),
    )
    const told = rule((text) => texts.notice(text))
    const source = { kind: origin, summary: told, senderSessionId: session, callId: id }
    const [prompt, injected] = [rule((text) => filler.word(text)), told].map((text) => ({
      id: other,
      content: { text },
      source,
    }))
    const input = (value: unknown): string =>
      writer.write(value, (asObject(asObject(value).source).kind ?? 'user') === 'user' ? prompt : injected)

    // What a result keeps depends on its call, which is known further up than its text.
    let call: Answered = { id: null, tool: '', failed: false }
    const text: Rule = (output) => texts.result(call, output)
    const output = { text }
    const message = { source: { callId: id }, toolCallId: id, content: { toolCallId: id, text, content: output } }
    const result = new Whole((value) => {
      const { source: from, content, toolCallId, isError } = asObject(value)
      const first = asObject(asArray(content)[0])
      const callId = asObject(from).callId ?? toolCallId ?? first.toolCallId
      call = { id: callId, tool: this.tools.get(callId) ?? '', failed: isError === true || first.isError === true }
      return writer.write(value, message)
    })
    const dispatch = {
      rootCallId: id,
      parentCallId: id,
      subCallId: id,
      name,
      // A program's calls are logged with their arguments as an object.
      arguments: new Whole((values, { name: tool }) =>
        stringify(isObject(values) ? parseObject(this.args(asString(tool) ?? '', stringify(values)).filled) : null),
      ),
      content: new Whole((value, owner) => {
        call = { id: null, tool: asString(owner.name) ?? '', failed: owner.isError === true }
        return writer.write(value, output)
      }),
    }
    // The model is charged for the size of each tool's schema.
    const tools = new Whole((value) => {
      const described = asArray(value).map((tool) => {
        const bare = { name: names.of('tool', asString(asObject(tool).name) ?? ''), description: '' }
        return { ...bare, description: noise(stringify(tool).length - stringify(bare).length) }
      })
      return stringify(Array.isArray(value) ? described : null)
    })

    const folder = rule((text) => paths.of(text, null))
    const moved: Rule = (text, owner) => {
      this.cwd = text
      this.recent = []
      return folder(text, owner)
    }
    const sharing = (types: string, shape: Shape): [string, Shape][] => types.split(' ').map((type) => [type, shape])
    const data = new Map<string, Shape>([
      ['working-directory/change', { cwd: moved }],
      ['request/header', { header: { config: route, system: sized, tools } }],
      ['request/context', route],
      ...sharing('system/message developer/message', { message: { content: blocks }, content: blocks }),
      ['compaction/summary', { ...route, summary: blocks }],
      ...sharing('assistant/chunk text-chunks reasoning-chunks tool-call-chunks', record),
      ...sharing('assistant/message assistant/attempt', response),
      ['user/message', new Whole(input)],
      ['agent/inbox/spliced', { inserted: new Whole((list) => `[${asArray(list).map(input).join(',')}]`) }],
      ['tool/call', { callId: id, name, arguments: args }],
      ['tool/result', { message: result, error: failure }],
      ...sharing('tool/code-dispatch tool/code-dispatch-start tool/ptc-dispatch tool/ptc-dispatch-start', dispatch),
      ['llm/retry', { provider, failure }],
      ['turn/end', { reason: { error: failure } }],
      ['compaction/end', { error }],
      ['session/title', { title: label }],
      ['subagent/descriptor', { label, agentModel: model, agentProvider: provider }],
      ['subagent/catalog', { label, childId: session }],
    ])
    const type: Rule = (text) => stringify(text)
    const events = [...EVENT_TYPES].map((known): [string, Shape] => [known, { type, data: data.get(known) ?? {} }])
    return new Map([...events, ['session', { type, id: session, parentSession: session, cwd: folder }]])
  }

  private prose(type: BlockKind, text: string): string {
    const known = this.latest[type]
    if (known?.text === text) return known.filled
    const filled = type === 'text' ? fillAnswer(text, this.cwd, this.disguise) : fillReasoning(text)
    this.latest[type] = { text, filled }
    return filled
  }

  private args(name: string, text: string): FilledCall {
    const known = this.recent.find((call) => call.text === text && call.name === name)
    if (known) return known
    const filled = fillArguments(name, text, this.cwd, this.disguise)
    const call = { name, text, filled, json: stringify(filled) }
    if (this.recent.unshift(call) > RECENT_CALLS) this.recent.pop()
    return call
  }
}
