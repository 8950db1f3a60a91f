// What happened after each cut and failure.
import type { Collector } from '../../census/collector.js'
import { isCut, isFailed } from '../../census/cost.js'
import type { Summary } from '../../census/summary.js'
import { stopsWorkUntil } from '../../diagnoses/index.js'
import type { Finding } from '../../session/finding.js'
import { tellsOfCut } from '../../session/notice.js'
import { streamedToEnd } from '../../session/reply.js'
import type { Attempt, Input, TurnEnd } from '../../session/session.js'

/** Who caused the next request: the harness or a plugin, a person (in a child, its parent), or unrelated news. */
export type Resumer = 'harness' | 'person' | 'message'

/** A cut or a failed attempt, and what followed it. */
export interface Setback {
  finding: Finding
  /** A result, or an injected message, told the model that its calls were cut. */
  told: boolean
  /** A message followed whose text the log does not hold. */
  unloggedMessage: boolean
  /** Some call of it got a result, which by itself leads to another request. */
  answered: boolean
  resumedBy: Resumer | null
  /** The very next attempt finished normally. */
  nextWentNormally: boolean
  /** The end of its own turn. */
  turnEnd: TurnEnd | null
  /** A later attempt finished normally. */
  outlived: boolean
  /** The end of the first turn from here on whose last attempt finished normally. */
  recoveryEnd: TurnEnd | null
}

interface Message extends Input {
  text: string
}

/** Sources that wake a session for reasons of their own. */
export const NEWS = /^(?:subagent|agent|coordinator|team)\b/

/** Whether `word` is in `text`, and not as a part of a longer name. */
export const mentions = (text: string, word: string): boolean =>
  word !== '' && new RegExp(`(?<!\\w)${word.replace(/\W/g, '\\$&')}(?!\\w)`, 'i').test(text)

const setsBack = (finding: Finding): boolean =>
  isCut(finding) || isFailed(finding) || stopsWorkUntil(finding) !== undefined

export const hasSetbacks = ({ findings }: Summary): boolean => findings.some(setsBack)

export class Setbacks implements Collector {
  readonly all: Setback[] = []
  readonly turnEnds: TurnEnd[] = []
  /** The cut for which a turn ended on results that no response has seen. */
  stranded: Setback | null = null
  /** Since the attempt before the latest; a message can arrive before the attempt that it follows. */
  private messages: Message[] = []
  private previous: Setback | null = null
  /** How many setbacks have their `turnEnd`, are `outlived`, and have their `recoveryEnd`. */
  private readonly done = { ended: 0, outlived: 0, recovered: 0 }
  private wentNormally = false
  /** Setbacks that only a call that succeeds outlives. */
  private readonly awaitingCall: Setback[] = []
  private ranTools = false

  input(text: string, input: Input): void {
    this.messages.push({ ...input, text })
    if (this.previous) noteMessage(this.previous, { ...input, text })
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (attempt.isAside) return
    if (this.previous) {
      const between = this.messages.filter(({ line }) => line < attempt.line)
      this.previous.resumedBy = resumerOf(this.previous, between)
    }
    if (this.messages.length > 0) this.messages = this.messages.filter(({ line }) => line > attempt.line)
    const isSetback = finding !== null && setsBack(finding)
    this.wentNormally = !isSetback && streamedToEnd(attempt.finish)
    this.ranTools = attempt.lastRunAt !== undefined
    if (streamedToEnd(attempt.finish)) this.stranded = null
    if (this.previous) this.previous.nextWentNormally = this.wentNormally
    this.previous = isSetback ? this.addSetback(attempt, finding) : null
    while (this.wentNormally && this.done.outlived < this.all.length) {
      const setback = this.all[this.done.outlived++]!
      if (stopsWorkUntil(setback.finding) === 'call') this.awaitingCall.push(setback)
      else setback.outlived = true
    }
    if (
      this.wentNormally &&
      this.awaitingCall.length > 0 &&
      attempt.runs().some(({ result }) => result === 'succeeded')
    )
      for (const setback of this.awaitingCall.splice(0)) setback.outlived = true
  }

  turnStart(): void {
    this.done.ended = this.all.length
    this.wentNormally = false
  }

  turnEnd(end: TurnEnd): void {
    this.turnEnds.push(end)
    const { all: setbacks, done } = this
    if (end.ending === 'max-tokens' && this.wentNormally && this.ranTools)
      this.stranded = setbacks.slice(done.ended).findLast(({ finding }) => isCut(finding)) ?? null
    while (done.ended < setbacks.length) setbacks[done.ended++]!.turnEnd = end
    while (this.wentNormally && done.recovered < setbacks.length) setbacks[done.recovered++]!.recoveryEnd = end
  }

  private addSetback(attempt: Attempt, finding: Finding): Setback {
    const outputs = attempt.outputs()
    const cutIds = new Set<unknown>(finding.calls.flatMap(({ id, complete }) => (complete ? [] : id)))
    const setback: Setback = {
      finding,
      told: outputs.some(({ callId, failed, text }) => (failed || cutIds.has(callId)) && tellsOfCut(text())),
      answered: outputs.length > 0,
      unloggedMessage: false,
      resumedBy: null,
      nextWentNormally: false,
      turnEnd: null,
      outlived: false,
      recoveryEnd: null,
    }
    for (const message of this.messages) noteMessage(setback, message)
    this.all.push(setback)
    return setback
  }
}

function noteMessage(setback: Setback, { source, text, inferred }: Message): void {
  if (inferred) setback.unloggedMessage = true
  if (setback.finding.calls.length > 0 && source !== 'user' && !NEWS.test(source)) setback.told ||= tellsOfCut(text)
}

/** Plugins add context to a person's prompt too, so any prompt outweighs them. */
function resumerOf({ answered, turnEnd }: Setback, between: readonly Message[]): Resumer {
  if (answered && turnEnd === null) return 'harness'
  if (between.some(({ source }) => source === 'user')) return 'person'
  return between.some(({ source }) => NEWS.test(source)) ? 'message' : 'harness'
}
