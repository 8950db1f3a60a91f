// What a DSH log put before the model, by size. The log only appends: a replacement hides a range of earlier messages.
import { sumOf } from '../../session/group.js'
import { asArray, asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import { resultBody, resultCallId } from './peek.js'
import type { Row } from './row.js'

export const PARTS = [
  'system',
  'tools',
  'prompts',
  'injected',
  'summaries',
  'reasoning',
  'answers',
  'calls',
  'results',
] as const

export type Part = (typeof PARTS)[number]

export interface HistoryMessage {
  seq: number
  kind: 'system' | 'request' | 'context' | 'response' | 'result'
  /** UTF-8 bytes, which follow tokens more closely than characters do where scripts are mixed. */
  bytes: Partial<Record<Part, number>>
  /** For a result. */
  tool: string | null
  /** A later message on the same topic supersedes this one. */
  topic: string | null
}

export interface Rewrite {
  /** A `summary` is written by a model; a `prune` shortens a result; any other replacement is a `rewrite`. */
  kind: 'summary' | 'prune' | 'rewrite'
  turn: number | null
  time: number | null
  /** `unfinished`: the log has no end for it. */
  outcome: 'completed' | 'failed' | 'unfinished'
  error: string | null
  /** The summary request's own output, as logged. */
  outputTokens: number | null
}

export type HistoryChange = { line: number } & (
  | { type: 'header'; message: HistoryMessage }
  | { type: 'append'; message: HistoryMessage }
  /** `rewrite` is null for a new system prompt. The ends are the `seq` of the first and last message hidden. */
  | { type: 'replace'; message: HistoryMessage; ends: [number, number]; rewrite: Rewrite | null }
  | { type: 'compaction'; rewrite: Rewrite }
)

/** What a message or a call costs beside its text: its role, id and delimiters. */
const ENVELOPE_BYTES = 24

const bytesOf = (text: unknown): number => Buffer.byteLength(asString(text) ?? '')

const textBytes = (content: unknown): number =>
  ENVELOPE_BYTES + sumOf(asArray(content), (block) => bytesOf(asObject(block).text))

type Content = Pick<HistoryMessage, 'kind' | 'bytes'> & Partial<HistoryMessage>

export class DshHistory {
  readonly changes: HistoryChange[] = []
  private readonly toolNames = new Map<string | null, string | null>()
  private summary: Rewrite | null = null
  private turn: number | null = null

  take(row: Row, seq: number): void {
    const { line } = row
    const content = this.contentOf(row)
    if (!content) return this.note(row)
    const message = { seq, tool: null, topic: null, ...content }
    const { op, start, end, startSeq, endSeq } = asObject(row.event.surfaceOp)
    if (op !== 'replace') {
      this.changes.push({ line, type: row.type === 'request/header' ? 'header' : 'append', message })
      return
    }
    const ends: [number, number] = [asNumber(startSeq ?? start) ?? -1, asNumber(endSeq ?? end) ?? -1]
    this.changes.push({ line, type: 'replace', message, ends, rewrite: this.causeOf(row, message) })
  }

  private causeOf(row: Row, { kind }: HistoryMessage): Rewrite | null {
    if (kind === 'system') return null
    if (kind === 'context' && this.summary) return this.summary
    return this.begin(row, kind === 'result' ? 'prune' : 'rewrite', 'completed')
  }

  private begin({ line, time }: Row, kind: Rewrite['kind'], outcome: Rewrite['outcome']): Rewrite {
    const rewrite = { kind, turn: this.turn, time, outcome, error: null, outputTokens: null }
    this.changes.push({ line, type: 'compaction', rewrite })
    return rewrite
  }

  private note(row: Row): void {
    const type = row.type === 'other' ? row.event.type : row.type
    if (type === 'turn/start' || type === 'turn/end') this.turn = type === 'turn/start' ? row.turn : null
    else if (type === 'compaction/start') this.summary = this.begin(row, 'summary', 'unfinished')
    else if (type === 'compaction/summary' && this.summary)
      this.summary.outputTokens = asNumber(asObject(row.data.usage).outputTokens)
    else if (type === 'compaction/end' && this.summary) {
      this.summary.error = asString(row.data.error)
      this.summary.outcome = this.summary.error === null ? 'completed' : 'failed'
      this.summary = null
    }
  }

  private contentOf(row: Row): Content | null {
    switch (row.type === 'other' ? row.event.type : row.type) {
      case 'request/header': {
        const { system, tools } = asObject(row.data.header)
        const toolBytes = Array.isArray(tools) ? bytesOf(JSON.stringify(tools)) : 0
        return { kind: 'system', bytes: { system: bytesOf(system), tools: toolBytes } }
      }
      case 'system/message':
        return { kind: 'system', bytes: { system: textBytes(asObject(row.data.message).content) } }
      case 'developer/message':
        return { kind: 'context', bytes: { injected: textBytes(asObject(row.data.message ?? row.data).content) } }
      case 'user/message':
        return inputOf(row.data)
      case 'assistant/message':
        return this.responseOf(asArray(asObject(row.data.message).content).map(asObject))
      case 'tool/result': {
        const tool = this.toolNames.get(resultCallId(row)) ?? null
        return { kind: 'result', tool, bytes: { results: textBytes(resultBody(row).content) } }
      }
      default:
        return null
    }
  }

  /** A cut call is not among the blocks, and a response with none is never shown to the model. */
  private responseOf(blocks: readonly JsonObject[]): Content | null {
    const bytes = { reasoning: 0, answers: 0, calls: 0 }
    for (const { type, id, name, text, arguments: args } of blocks) {
      if (type === 'tool-call') {
        this.toolNames.set(asString(id), asString(name))
        bytes.calls += bytesOf(name) + bytesOf(args) + ENVELOPE_BYTES
      } else bytes[type === 'reasoning' ? 'reasoning' : 'answers'] += bytesOf(text)
    }
    return blocks.length === 0 ? null : { kind: 'response', bytes }
  }
}

function inputOf({ content, source }: JsonObject): Content {
  const { kind = 'user', plugin, form, compactionId } = asObject(source)
  const bytes = textBytes(content)
  if (kind === 'user' || kind === 'goal') return { kind: 'request', bytes: { prompts: bytes } }
  if (compactionId !== undefined) return { kind: 'context', bytes: { summaries: bytes } }
  return { kind: 'context', bytes: { injected: bytes }, topic: form === 'snapshot' ? asString(plugin ?? kind) : null }
}
