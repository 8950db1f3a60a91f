// Ports that play a recorded response, and then stand in for a model that does what the engine's notices ask.
//
// Where the log ends at the cut, the rest of the work is only a count. It travels through the engine as filler.
import { charsPerToken, escapeFactor, spentTokens } from '../../engine/budget.js'
import type { EngineEvent } from '../../engine/events.js'
import type { Compacted, ModelRequest, Ports, ToolResult } from '../../engine/ports.js'
import type { Message, ModelChunk } from '../../session/message.js'
import { readArguments } from '../../session/arguments.js'
import { streamedChars, type Call, type Reply } from '../../session/reply.js'
import { chunksOf, type RecordedResponse, type Recording } from './recording.js'
import { StandIn, fit, type Part } from './stand-in.js'
import { VirtualClock } from './virtual-clock.js'
import { FILLER, textOf, type Work } from './work.js'

/** The share of the prompt that a compaction is assumed to leave. */
export const COMPACTED_SHARE = 0.3
export const CLOSING_TEXT = 'Done.'

/** Where a policy has no bound, the model's patience is one. */
const MOST_REQUESTS = 500
const MOST_SETBACKS = 8
const UNNAMED_PATH = '(path not streamed)'

export type Played = Pick<RecordedResponse, 'reply' | 'usage' | 'finish' | 'ttftMs' | 'durationMs'>

interface Task {
  work: Work
  model: StandIn
  /** What has reached its tool or the reader. Of a call that is split, only the length means anything. */
  arrived: string
  /** The harness stages pieces. If it does not, the model appends to the real file. */
  stages: boolean
  /** Cuts since one last kept anything new. */
  setbacks: number
}

interface Sent {
  task: Task
  part: Part
  isWhole: boolean
}

export class CooperativePorts implements Ports {
  readonly timers = new VirtualClock()
  readonly played: Played[] = []
  /** The calls that reached their tools. */
  readonly dispatched: Call[] = []
  /** The most of a file or text that had arrived by the end of a response that was not cut inside a call. */
  landableChars = 0
  private tasks: Task[] = []
  private readonly inFlight = new Map<string, Sent>()
  private readonly charsPerToken: number
  private readonly escapeFactor: number
  private promptTokens: number | null
  private restarts = true

  /** With `asRecorded`, the first response is the recorded one, whatever the request's cap. */
  constructor(
    private readonly recording: Recording,
    private readonly works: readonly Work[],
    private readonly asRecorded: boolean,
  ) {
    const { cut, finding } = recording
    this.charsPerToken = finding ? charsPerToken(cut) : streamedChars(cut.reply) / spentTokens(cut)
    this.escapeFactor = escapeFactor(cut.reply)
    this.promptTokens = cut.usage?.promptTokens ?? null
  }

  get delivered(): Work[] {
    const hasArrived = ({ work, arrived }: Task): boolean =>
      arrived.length === work.size && (work.kind === 'call' || arrived.slice(0, work.streamed.length) === work.streamed)
    return this.tasks.filter(hasArrived).map(({ work }) => work)
  }

  model({ messages, maxTokens }: ModelRequest): ModelChunk[] {
    const { cut, limits } = this.recording
    const isFresh = this.restarts
    this.restarts = false
    if (isFresh)
      this.tasks = this.works.map((work) => ({
        work,
        model: new StandIn(work.size),
        arrived: '',
        stages: true,
        setbacks: 0,
      }))
    else this.hear(messages)
    if (this.played.length === 0 && this.asRecorded) return this.play(this.asSent(cut))
    if (this.played.length >= MOST_REQUESTS) return [{ type: 'finish', reason: 'cancelled' }]
    if (this.tasks.every(({ model }) => model.done)) return this.close()
    if (!isFresh && (this.promptTokens ?? 0) >= (limits.contextWindow ?? Infinity))
      throw new Error('The prompt is too long for the context window.')
    const room = this.roomChars(maxTokens)
    const { reply, isCut } = fit(this.draft(isFresh, room), room)
    // A reply that fits stays under the cap, or it could be taken for a masked cut.
    const tokens = streamedChars(reply) / this.charsPerToken
    const outputTokens = isCut ? Math.ceil(tokens - 1e-6) : Math.max(0, Math.ceil(tokens) - 1)
    const ttftMs = cut.ttftMs ?? 0
    return this.play({
      reply,
      usage: { promptTokens: this.promptTokens, outputTokens, reasoningTokens: null },
      finish: isCut ? 'max-tokens' : reply.calls.length > 0 ? 'tool-calls' : 'stop',
      ttftMs,
      durationMs: ttftMs + (outputTokens * ((cut.durationMs ?? 0) - ttftMs)) / Math.max(1, spentTokens(cut)),
    })
  }

  /** A call that never ran in the recording is assumed to succeed. */
  tool(call: Call): ToolResult {
    this.dispatched.push(call)
    const { task, part, isWhole } = this.inFlight.get(call.id)!
    const { work } = task
    const failed =
      this.recording.finding !== null && work.whole !== null && this.recording.cut.succeeded.get(work.callId) === false
    // The model takes a failure, or the success of half a call, as the end of the matter.
    if (failed || !isWhole) task.model.done = true
    else if (work.kind !== 'file') task.arrived = textOf(work, 0, part.to)
    else {
      const text = String(readArguments(call.arguments).values[work.payloadKey])
      task.arrived = part.isFirst || task.stages ? text : task.arrived + text
    }
    return { text: '', failed }
  }

  now(): number {
    return this.timers.time
  }

  onEvent(event: EngineEvent): void {
    if (event.type === 'retry' && !event.keepText) this.restarts = true
  }

  compact(messages: readonly Message[]): Compacted {
    this.promptTokens = Math.round((this.promptTokens ?? 0) * COMPACTED_SHARE)
    return { messages: [...messages], promptTokens: this.promptTokens }
  }

  /** Reads what followed its last response. */
  private hear(messages: readonly Message[]): void {
    const { usage } = this.played.at(-1)!
    if (this.inFlight.size > 0 && usage && this.promptTokens !== null)
      this.promptTokens += usage.outputTokens - (usage.reasoningTokens ?? 0)
    for (const message of messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)) {
      const sent = message.role === 'tool' && this.inFlight.get(message.callId)
      if (!sent || sent.task.model.done) continue
      const { task, part } = sent
      if (!message.failed) task.model.landed(part)
      else if (!message.notice) task.model.done = true
      else {
        task.setbacks = (message.notice.stagedChars ?? 0) > task.model.kept ? 0 : task.setbacks + 1
        task.model.toldCut({ keptChars: message.notice.stagedChars, pieceChars: message.notice.pieceChars })
        task.stages = message.notice.pieceChars !== null
        task.model.done = task.setbacks >= MOST_SETBACKS
      }
    }
    this.inFlight.clear()
  }

  private asSent(response: RecordedResponse): Played {
    for (const task of this.tasks)
      this.inFlight.set(task.work.callId, { task, part: task.model.next(0), isWhole: true })
    return response
  }

  /** All that is left, as far as the first call that has to be split. Text just past the room is as good as more. */
  private draft(isFresh: boolean, room: number): Reply {
    const reasoning = isFresh ? this.recording.cut.reply.reasoning : ''
    const draft: Reply = { reasoning, text: '', calls: [], endedIn: 'text', deltas: 1 }
    for (const task of this.tasks.filter(({ model }) => !model.done)) {
      const { work, model } = task
      const part = isIndivisible(work) ? new StandIn(work.size).next(room) : model.next(room * this.escapeFactor)
      const chars = Math.min(part.to - part.from, room + 1)
      const id = this.played.length === 0 || work.kind === 'text' ? work.callId : `${work.callId}+${this.played.length}`
      this.inFlight.set(id, { task, part, isWhole: true })
      if (work.kind === 'text') draft.text = textOf(work, part.from, part.from + chars)
      else draft.calls.push({ id, name: work.tool, arguments: argumentsOf(task, part, chars), complete: true })
      if (work.kind !== 'text' && model.cuts > 0) break
    }
    return draft.calls.length > 0 ? { ...draft, endedIn: 'tool-call' } : draft
  }

  private play(response: Played): ModelChunk[] {
    const { reply } = response
    const answer = this.inFlight.get('')?.task
    if (answer) {
      answer.arrived += reply.text
      answer.model.landed({ to: answer.arrived.length, isLast: answer.arrived.length === answer.work.size })
      if (!answer.model.done && reply.calls.length > 0) answer.model.done = reply.endedIn === 'tool-call'
      if (answer.work.whole === null) this.landableChars = answer.arrived.length
    }
    for (const { id, complete } of reply.calls) {
      const sent = this.inFlight.get(id)
      if (sent) sent.isWhole = complete
      if (sent?.task.work.whole === null && complete) this.landableChars = sent.part.to
    }
    this.played.push(response)
    this.timers.time += response.durationMs ?? 0
    return chunksOf(response)
  }

  /** The turn's last request, whose tokens and time are not counted. */
  private close(): ModelChunk[] {
    const reply: Reply = { reasoning: '', text: CLOSING_TEXT, calls: [], endedIn: 'text', deltas: 1 }
    const usage = { promptTokens: this.promptTokens, outputTokens: 0, reasoningTokens: null }
    return this.play({ reply, usage, finish: 'stop', ttftMs: 0, durationMs: 0 })
  }

  /** The limit that cut the recording still holds: the server's own cap, or the window. */
  private roomChars(maxTokens: number | null): number {
    const { finding, limits, cut } = this.recording
    const capIsHidden = finding?.kind === 'server-cap' || (maxTokens === null && finding?.kind !== 'window-filled')
    const window = this.promptTokens === null ? null : limits.contextWindow
    const tokens = Math.min(
      capIsHidden ? spentTokens(cut) : Infinity,
      maxTokens ?? Infinity,
      window === null ? Infinity : window - (this.promptTokens ?? 0),
    )
    return Math.floor(Math.max(0, tokens) * this.charsPerToken)
  }
}

/** An edit or a command that is known whole cannot be split without changing it. */
const isIndivisible = ({ kind, whole }: Work): boolean => kind === 'call' && whole !== null

function argumentsOf({ work, stages }: Task, { from, isFirst, isLast }: Part, chars: number): string {
  if (work.whole !== null && isFirst && isLast) return work.whole
  if (work.kind === 'call') return JSON.stringify({ [work.payloadKey]: FILLER.repeat(chars) })
  const piece = isFirst && isLast ? undefined : isFirst ? 'first' : isLast ? 'last' : 'next'
  const path = work.path === null ? { [work.pathKey]: UNNAMED_PATH } : {}
  const { [work.payloadKey]: _, ...values } = work.values
  const mode = stages ? { piece } : isFirst ? {} : { append: true }
  // Filler needs no escapes, and is most of what a replay sends.
  const known = work.streamed.slice(from, from + chars)
  const json = JSON.stringify({ ...mode, ...path, ...values, ...mode, [work.payloadKey]: known })
  return filled(json, chars - known.length)
}

let latest = { json: '', count: 0, text: '' }

/** Pieces of filler are mostly alike, and one string that is sent again is neither copied nor parsed again. */
function filled(json: string, count: number): string {
  if (count === 0) return json
  if (latest.json !== json || latest.count !== count)
    latest = { json, count, text: `${json.slice(0, -'"}'.length)}${FILLER.repeat(count)}"}` }
  return latest.text
}
