// What the model is told. Each notice names the real limit, so that the model does not blame the other one.
import type { CutKind } from '../session/cut.js'
import type { Call, Limits, Usage } from '../session/reply.js'
import type { StagedFile } from './staging.js'

export interface CutContext {
  cause: CutKind
  limits: Limits
  usage: Usage | null
  pieceChars: number
}

const ANCHOR_CHARS = 1200

function causeOf({ cause, limits: { cap, contextWindow }, usage }: CutContext): string {
  if (cause === 'window-filled') return 'Your last response was cut because the context window filled up.'
  const tokens = cause === 'server-cap' ? usage?.outputTokens : cap
  const used = usage?.promptTokens && contextWindow && Math.round((usage.promptTokens / contextWindow) * 100)
  return [
    `Your last response was cut at the output limit${tokens ? ` of ${tokens} tokens` : ''} for one response.`,
    typeof used === 'number' ? ` The context window is not the cause: it is ${used}% full.` : '',
  ].join('')
}

function anchor(text: string): string {
  const tail = text
    .slice(-ANCHOR_CHARS)
    .replace(/^[\udc00-\udfff]/, '')
    .replace(/<(?=\/?tail>)/g, '<\u200b')
  return `It ends with the text between these tags. Repeat none of it.\n<tail>${tail}</tail>`
}

const pieceRule = (context: CutContext): string =>
  `Give "piece" and the path before the text, and at most ${context.pieceChars} characters of text in each call.`

export function resumeNotice(file: StagedFile, context: CutContext): string {
  return [
    `The first ${file.text.length} characters of ${file.path ?? 'the file'} are kept, but it is not written yet.`,
    `Send the rest with ${file.tool}, setting "piece" to "next", or to "last" when the file is whole.`,
    pieceRule(context),
    anchor(file.text),
  ].join(' ')
}

export function cutCallNotice(call: Call, isWrite: boolean, staged: StagedFile | null, context: CutContext): string {
  const advice = staged
    ? resumeNotice(staged, context)
    : isWrite
      ? `Send the file in pieces, setting "piece" to "first", then "next", then "last". ${pieceRule(context)}`
      : `Send it again, split into calls of at most ${context.pieceChars} characters.`
  const record = `Call ${call.id} to ${call.name} stopped after ${call.arguments.length} characters and did not run.`
  return `${causeOf(context)} ${record} ${advice}`
}

export function cutTextNotice(text: string, context: CutContext): string {
  const advice = 'Go on from the exact point of the cut, with no apology and no summary, and work in smaller pieces.'
  return `${causeOf(context)} ${advice}${text.trim() === '' ? '' : ` ${anchor(text)}`}`
}

export const brokenCallNotice = (call: Call): string =>
  `Call ${call.id} to ${call.name} did not run: its arguments are not a JSON object.`
