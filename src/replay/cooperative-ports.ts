// Ports that play the recorded cut and then stand in for a model that does what the engine's notices ask.
//
// The log ends at the cut, so the rest of the work is only a count. It travels through the engine as filler of that
// length, and no replay result ever holds it.
import { charsPerToken, spentTokens } from '../engine/budget.js'
import type { Compacted, Message, ModelChunk, ModelRequest, Ports, ToolResult } from '../engine/ports.js'
import { readArguments } from '../session/arguments.js'
import type { JsonObject } from '../session/json.js'
import type { Call, Reply } from '../session/reply.js'
import { actionOf } from '../session/tools.js'
import { chunksOf, type Recording } from './recording.js'
import type { Work } from './work.js'

/** The share of the prompt that a compaction is assumed to leave. */
export const COMPACTED_SHARE = 0.3

const UNNAMED_PATH = '(path not streamed)'
const filler = (chars: number): string => 'x'.repeat(Math.max(0, Math.ceil(chars)))

interface Progress {
  work: Work
  /** What the engine holds, or has run, so far. */
  kept: number
  /** The next call has to start the file. */
  fresh: boolean
  delivered: boolean
}

export class CooperativePorts implements Ports {
  /** The most of a file or text that had arrived by the end of a response that was not cut inside a call. */
  landableChars = 0
  private readonly progress: Progress[]
  /** The call of the latest response that carries each work, and the size that it would bring the work to. */
  private readonly inFlight = new Map<string, { progress: Progress; reaches: number }>()
  private readonly charsPerToken: number
  private requests = 0
  private messagesSeen = 0
  private pieceChars = 0
  private promptTokens: number | null
  private clock = 0

  constructor(
    private readonly recording: Recording,
    works: readonly Work[],
  ) {
    this.progress = works.map((work) => ({ work, kept: 0, fresh: true, delivered: false }))
    this.charsPerToken = charsPerToken(recording.cut)
    this.promptTokens = recording.cut.usage?.promptTokens ?? null
  }

  get delivered(): Work[] {
    return this.progress.filter(({ delivered }) => delivered).map(({ work }) => work)
  }

  model({ messages, maxTokens }: ModelRequest): ModelChunk[] {
    const { cut } = this.recording
    if (this.requests++ === 0) {
      this.begin(cut.reply.text.length)
      this.clock += cut.durationMs ?? 0
      return chunksOf(cut)
    }
    // Being asked again with nothing said is an escalation: the same response, with more room.
    if (messages.length === 0) return this.stream(this.wholeReply(this.roomChars(maxTokens)), maxTokens)
    for (const message of messages.slice(this.messagesSeen)) this.hear(message)
    this.messagesSeen = messages.length
    const next = this.progress.find(({ delivered }) => !delivered)
    if (!next) return [{ type: 'finish', reason: 'stop' }]
    return this.stream(this.nextReply(next, this.roomChars(maxTokens)), maxTokens)
  }

  /** A call that never ran in the recording is assumed to succeed. */
  tool(call: Call): ToolResult {
    const { progress, reaches = 0 } = this.inFlight.get(call.id) ?? {}
    if (progress) {
      const { payload } = actionOf(call.name, readArguments(call.arguments))
      const chars = progress.work.kind === 'file' ? payload?.length : reaches
      progress.delivered = chars === progress.work.size
    }
    return { text: '', failed: !progress && this.recording.cut.succeeded.get(call.id) === false }
  }

  now(): number {
    return this.clock
  }

  compact(messages: readonly Message[]): Compacted {
    this.promptTokens = Math.round((this.promptTokens ?? 0) * COMPACTED_SHARE)
    return { messages: [...messages], promptTokens: this.promptTokens }
  }

  private begin(textChars: number): void {
    for (const progress of this.progress) {
      if (progress.work.kind === 'text') progress.kept = textChars
      else this.inFlight.set(progress.work.callId, { progress, reaches: progress.work.size })
    }
  }

  private hear(message: Message): void {
    if (message.role === 'assistant') {
      const chars = message.calls.reduce((sum, call) => sum + call.arguments.length, message.text.length)
      if (this.promptTokens !== null) this.promptTokens += Math.ceil(chars / this.charsPerToken)
      return
    }
    this.pieceChars = message.notice?.pieceChars ?? this.pieceChars
    const sent = message.role === 'tool' ? this.inFlight.get(message.callId) : undefined
    if (!sent || message.role !== 'tool') return
    const kept = message.failed ? message.notice?.stagedChars : sent.reaches
    if (typeof kept === 'number') Object.assign(sent.progress, { kept, fresh: false })
  }

  /** The recorded response, run on to the end of its work, or just past the room. */
  private wholeReply(roomChars: number): Reply {
    const { reply } = this.recording.cut
    const restOf = ({ streamed, size }: Work): number => Math.min(size - streamed.length, roomChars + 1)
    const answer = this.progress.find(({ work }) => work.kind === 'text')
    if (answer) answer.kept = 0
    const calls = reply.calls.map((call) => {
      const work = call.complete ? undefined : this.inFlight.get(call.id)?.progress.work
      return work ? callOf(call.id, work, {}, work.streamed, restOf(work)) : call
    })
    return answer
      ? { ...reply, text: answer.work.streamed + filler(restOf(answer.work)), endedIn: 'text' }
      : { ...reply, calls }
  }

  private nextReply(progress: Progress, roomChars: number): Reply {
    const { work, kept, fresh } = progress
    const left = work.size - kept
    const empty: Reply = { reasoning: '', text: '', calls: [], endedIn: 'text', deltas: 1 }
    if (work.kind === 'text') return { ...empty, text: filler(Math.min(left, roomChars + 1)) }
    const chars = Math.min(left, this.pieceChars)
    const isLast = chars === left
    const piece = work.kind !== 'file' || (fresh && isLast) ? undefined : fresh ? 'first' : isLast ? 'last' : 'next'
    const id = `${work.callId}+${this.requests}`
    this.inFlight.set(id, { progress, reaches: kept + chars })
    return { ...empty, calls: [callOf(id, work, { piece }, '', chars)], endedIn: 'tool-call' }
  }

  /** The limit that cut the recording still holds: the server's own cap, or the window. */
  private roomChars(maxTokens: number | null): number {
    const { finding, limits, cut } = this.recording
    const capIsHidden = finding.kind === 'server-cap' || (maxTokens === null && finding.kind !== 'window-filled')
    const window = this.promptTokens === null ? null : limits.contextWindow
    const tokens = Math.min(
      capIsHidden ? spentTokens(cut) : (maxTokens ?? Infinity),
      window === null ? Infinity : window - (this.promptTokens ?? 0),
    )
    return Math.floor(Math.max(0, tokens) * this.charsPerToken)
  }

  /** Streams as much of the reply as there is room for, at the recorded pace. */
  private stream(whole: Reply, maxTokens: number | null): ModelChunk[] {
    const room = this.roomChars(maxTokens)
    let wanted = 0
    const fit = (text: string): string => text.slice(0, Math.max(0, room - ((wanted += text.length) - text.length)))
    const [reasoning, text] = [fit(whole.reasoning), fit(whole.text)]
    const calls = whole.calls.map((call) => ({ ...call, arguments: fit(call.arguments) }))
    const isCut = wanted > room
    const outputTokens = Math.ceil(Math.min(wanted, room) / this.charsPerToken)
    const answer = this.progress.find(({ work }) => work.kind === 'text')
    if (answer) {
      this.landableChars = answer.kept += text.length
      answer.delivered = !isCut
    }
    const sent = isCut ? undefined : this.inFlight.get(calls.at(-1)?.id ?? '')
    if (sent) this.landableChars = sent.reaches
    const { cut } = this.recording
    const ttftMs = cut.ttftMs ?? 0
    this.clock += ttftMs + (outputTokens * ((cut.durationMs ?? 0) - ttftMs)) / Math.max(1, spentTokens(cut))
    const usage = { promptTokens: this.promptTokens, outputTokens, reasoningTokens: null }
    // A finished answer ends in a full stop, so that the engine does not take filler for a masked cut.
    const reply = { ...whole, reasoning, text: answer && !isCut ? `${text.slice(0, -1)}.` : text, calls }
    return chunksOf({ reply, usage, finish: isCut ? 'max-tokens' : calls.length > 0 ? 'tool-calls' : 'stop' })
  }
}

function callOf(id: string, work: Work, extra: JsonObject, text: string, fillerChars: number): Call {
  const path = work.kind === 'file' && work.path === null ? { file_path: UNNAMED_PATH, path: UNNAMED_PATH } : {}
  const { [work.payloadKey]: _, ...values } = work.values
  const opening = JSON.stringify({ ...extra, ...path, ...values, [work.payloadKey]: text }).slice(0, -'"}'.length)
  const args = `${opening}${filler(fillerChars)}"}`
  return { id, name: work.tool, arguments: args, complete: true }
}
