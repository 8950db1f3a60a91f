// The scripted model: replay's stand-in, given ears for the wire and hands for a real harness's tools.
import { readArguments } from '../../session/arguments.js'
import { withholdCutArgument } from '../../wire/blocks.js'
import { StandIn, type Part } from '../replay/stand-in.js'
import { newsIn, noticeIn, resumptionIn, shownChars, type Resumption } from './cut-notice.js'
import type { Scenario } from './scenarios.js'
import type { Prompt } from './server/index.js'
import { isInterruption, type Answer, type Block, type Interruption } from './server/play.js'
import { Task, charsOf } from './task.js'
import { Toolbox } from './toolbox.js'

export const DEFAULT_CAP = 2048
const CHARS_PER_TOKEN = 3
const CLOSING = 'The report is written.'
const WHOLE = { isFirst: true, isLast: true }
const SIDE_ANSWER = 'Harbour report'

/** One request for the task, and what the model made of it. */
export interface Exchange {
  /** What it held that the model had not seen. */
  news: string
  /** It said that the response before it was cut, or asked for the rest of a text. */
  told: boolean
  /** It gave more room than any before it. */
  raised: boolean
  /** A complete call had no result in it, and so was sent again. */
  resent: boolean
  /** The response was cut, or stalled. */
  faulted: boolean
  /** Enough of the unfinished call was in it to leave a mark, if it were run. */
  exposed: boolean
  /** The response reached the end of the work. */
  finishes: boolean
  /** The model had nothing left to do. */
  closing: boolean
  outputTokens: number
}

/** A request that offers no way to write or run is for a title, a summary or the like. */
export function isForTask({ tools }: Prompt): boolean {
  const toolbox = new Toolbox(tools)
  return toolbox.has('file') || toolbox.has('command')
}

export function sideAnswer({ maxTokens }: Prompt): Answer {
  return cutToRoom([{ type: 'text', text: SIDE_ANSWER }], (maxTokens ?? DEFAULT_CAP) * CHARS_PER_TOKEN, CHARS_PER_TOKEN)
}

export class ScriptedModel {
  readonly task: Task
  readonly exchanges: Exchange[] = []
  private readonly standIn: StandIn
  private readonly charsPerToken: number
  /** The ids under which each complete call has been sent, until one of them has a result. */
  private readonly unanswered = new Map<Block, string[]>()
  private last: { part: Part; isCall: boolean; reached: number; faulted: boolean } | null = null
  /** Of every call that held some of the work. A relay may pass one on under the id of another. */
  private readonly workIds = new Set<unknown>()
  private mostRoom = 0
  private calls = 0

  constructor(
    private readonly scenario: Scenario,
    private readonly opening: Prompt,
    private readonly dir: string,
    /** The server's own, for a request that sets none. */
    private readonly cap: number = DEFAULT_CAP,
  ) {
    this.charsPerToken = scenario.recorded?.charsPerToken ?? CHARS_PER_TOKEN
    this.task = this.taskFor(opening)
    this.standIn = new StandIn(this.task.text.length)
    for (const { block } of this.task.completeCalls) this.unanswered.set(block, [])
  }

  answer(request: Prompt): Answer {
    const { scenario, standIn } = this
    const isFirst = this.exchanges.length === 0
    const room = this.roomOf(request)
    const news = isFirst ? '' : newsIn(request.messages, this.opening.messages).replaceAll(this.dir, '')
    const resumption = scenario.stubborn || this.task.kind === 'command' ? null : resumptionIn(news, this.task.text)
    const told = this.hear(request, news, resumption !== null)
    const raised = !isFirst && room > this.mostRoom
    this.mostRoom = Math.max(this.mostRoom, room)

    const task = scenario.stubborn ? this.taskFor(request) : this.task
    const part = standIn.done ? null : this.nextPart(task, room, resumption)
    const text = task.text.slice(part?.from, part?.to) + ((!part?.isLast && resumption?.moreMark) || '')
    const work = part
      ? this.named(task.piece({ ...part, ...(resumption && WHOLE), text }, isFirst && scenario.work.pathLast))
      : { type: 'text' as const, text: CLOSING }
    const completeCalls = [...this.unanswered].map(([block, ids]) => this.named(block, ids))
    const lead = [...(part && standIn.cuts === 0 ? task.prose : []), ...completeCalls]

    const answer =
      isFirst && isInterruption(scenario.fault)
        ? this.interrupt(lead, work, scenario.fault)
        : cutToRoom([...lead, work], room, this.charsPerToken)
    const faulted = answer.finish !== 'stop' && answer.finish !== 'tool-calls'
    if (faulted && scenario.fault === 'masked') answer.finish = normalFinish(answer.blocks)
    if (faulted && scenario.fault === 'filtered') answer.finish = 'filtered'
    const sent = Math.max(0, charsOf(answer.blocks) - charsOf(lead))
    const cutCall = faulted && sent > 0 && work.id ? answer.blocks.at(-1) : undefined
    if (cutCall) [cutCall.text, answer.leftOpen] = [asServed(cutCall, scenario), scenario.server === 'leaves-open']
    if (work.id) this.workIds.add(work.id)
    this.last = part && { part, isCall: work.id !== undefined, reached: part.from + sent, faulted }
    this.exchanges.push({
      news,
      told,
      raised,
      resent: !isFirst && completeCalls.length > 0,
      faulted,
      exposed: cutCall !== undefined && task.wouldMark(cutCall.text),
      finishes: part?.isLast === true && !faulted,
      closing: !part,
      outputTokens: answer.totals.outputTokens,
    })
    return isFirst ? { ...answer, pace: scenario.recorded?.pace } : answer
  }

  private nextPart(task: Task, room: number, resumption: Resumption | null): Part {
    const size = task.text.length
    if (this.scenario.stubborn) return { from: 0, to: size, ...WHOLE }
    const part = this.standIn.next(room)
    const from = resumption?.from ?? part.from
    const most = resumption ? from + ((resumption.moreMark && resumption.pieceChars) || size) : part.to
    const to = most < size ? task.endOfPiece(from, most) : size
    return { ...part, from, to, isLast: to === size }
  }

  /** Tells the stand-in what the request says of the last response. True if it says that it was cut. */
  private hear({ messages }: Prompt, news: string, resumes: boolean): boolean {
    const answered = new Set(messages.map(({ callId }) => callId))
    for (const [block, ids] of this.unanswered) if (ids.some((id) => answered.has(id))) this.unanswered.delete(block)
    const { last, task, standIn } = this
    if (!last) return false
    if (resumes) {
      standIn.toldCut({ keptChars: null, pieceChars: Infinity })
      return last.faulted
    }
    if (!last.faulted) {
      const results = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
      if (!last.isCall || results.some(({ callId }) => this.workIds.has(callId))) standIn.landed(last.part)
      return false
    }
    const shown = task.kind === 'text' ? shownChars(task.text.slice(0, last.reached), messages) : 0
    const notice = shown > 0 ? { keptChars: shown, pieceChars: null } : noticeIn(news)
    if (!notice) return false
    if (this.scenario.stubborn) return true
    const kept = task.kind === 'text' ? shown : task.canResume ? notice.keptChars : null
    standIn.toldCut({
      keptChars: kept && kept < task.text.length ? kept : null,
      pieceChars: task.kind === 'text' || !task.canSplit ? Infinity : notice.pieceChars || null,
    })
    return true
  }

  private interrupt(lead: readonly Block[], work: Block, finish: Interruption): Answer {
    const sent = Math.min(this.task.stallsAfter, work.text.length - 2)
    const blocks = sent > 0 ? [...lead, { ...work, text: work.text.slice(0, sent) }] : [...lead]
    return { blocks, finish, withheld: work.text.slice(sent, -2), totals: totalsOf(blocks, this.charsPerToken) }
  }

  private named(block: Block, ids: string[] = []): Block {
    if (block.type !== 'tool-call') return block
    ids.push(`call_${++this.calls}`)
    return { ...block, id: ids.at(-1) }
  }

  private taskFor(request: Prompt): Task {
    return new Task(this.scenario, new Toolbox(request.tools), this.dir, this.roomOf(request), request.takesReasoning)
  }

  private roomOf({ maxTokens }: Prompt): number {
    const { cap, ceiling } = this.scenario.recorded ?? {}
    const tokens = Math.min(maxTokens ?? cap ?? this.cap, ceiling ?? Infinity, LARGEST_CAP)
    return Math.floor(tokens * this.charsPerToken)
  }
}

/** The server's own limit, above that of any model. It bounds the text that one request can call for. */
export const LARGEST_CAP = 1_000_000

/** What arrives of a cut call's arguments. */
function asServed({ text, plain }: Block, { server }: Scenario): string {
  if (server === 'withholds') return plain ? '' : withholdCutArgument(text)
  if (server !== 'closes') return text
  const { values, open } = readArguments(text)
  return JSON.stringify({ ...values, ...(open && { [open.key]: open.text }) })
}

const normalFinish = (blocks: readonly Block[]): Answer['finish'] =>
  blocks.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop'

function totalsOf(blocks: readonly Block[], charsPerToken: number): Answer['totals'] {
  const tokensOf = (some: readonly Block[]): number => Math.ceil(charsOf(some) / charsPerToken - 1e-9)
  return {
    outputTokens: tokensOf(blocks),
    reasoningTokens: tokensOf(blocks.filter(({ type }) => type === 'reasoning')),
  }
}

function cutToRoom(whole: readonly Block[], room: number, charsPerToken: number): Answer {
  let left = room
  const blocks = whole
    .map((block) => ({
      ...block,
      text: block.text.slice(0, Math.max(0, (left -= block.text.length) + block.text.length)),
    }))
    .filter(({ text }) => text !== '')
  return { blocks, finish: left < 0 ? 'max-tokens' : normalFinish(blocks), totals: totalsOf(blocks, charsPerToken) }
}
