// What the model is told. Each notice names the real limit, so that the model does not blame the other one.
import type { Call } from '../session/reply.js'
import type { CutRecord } from './ledger.js'
import type { StagedFile } from './staging.js'

export interface CutContext extends Omit<CutRecord, 'calls'> {
  pieceChars: number
  /** False when the window is full and could not be compacted. */
  hasRoom: boolean
}

const ANCHOR_CHARS = 1200

/** Completes a sentence that begins with the response. */
export function causeOf({ cause, cap, contextWindow, usage }: Omit<CutRecord, 'calls'>): string {
  if (cause === 'window-filled') return 'was cut because the context window filled up.'
  if (cause === 'masked-truncation' && cap === null) return 'was cut off before its arguments closed.'
  const tokens = cause === 'server-cap' ? usage?.outputTokens : cap
  const used = usage?.promptTokens && contextWindow && Math.round((usage.promptTokens / contextWindow) * 100)
  return [
    `was cut at the output limit${tokens ? ` of ${tokens} tokens` : ''} for one response.`,
    typeof used === 'number' ? ` The context window is not the cause: it is ${used}% full.` : '',
  ].join('')
}

function anchor(text: string): string {
  const tail = text
    .slice(-ANCHOR_CHARS)
    .replace(/^[\udc00-\udfff]/, '')
    .replace(/<(?=\/?tail>)/g, '<\u200b')
  return `It ends with the text between these tags. Repeat none of it, and write only what follows.\n<tail>${tail}</tail>`
}

const pieceRule = (context: Pick<CutContext, 'pieceChars'>): string =>
  `Give "piece" and the path before the text, and at most ${context.pieceChars} characters of text in each call.`

export function resumeNotice(file: StagedFile, context: Pick<CutContext, 'pieceChars'>): string {
  return [
    `The first ${file.text.length} characters of ${file.path ?? 'the file'} are kept, but it is not written yet.`,
    `Send the rest with ${file.tool}, setting "piece" to "next", or to "last" when the file is whole.`,
    'Give the last piece any other arguments that the cut call was to have.',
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
  return `Your last response ${causeOf(context)} ${record} ${advice}`
}

const GO_ON = 'Go on from the exact point of the cut, even mid-sentence, with no apology and no summary'

export const cutTextNotice = (text: string, context: CutContext): string =>
  `Your last response ${causeOf(context)} ${GO_ON}, and work in smaller pieces.${text.trim() ? ` ${anchor(text)}` : ''}`

export const stallNotice = (text: string): string =>
  `The connection dropped during your last response. ${GO_ON}. ${anchor(text)}`

export const stagedNotice = ({ text }: StagedFile): string =>
  `${text.length} characters are kept so far. The file is written when a call sets "piece" to "last".`

export const brokenCallNotice = (call: Call): string =>
  `Call ${call.id} to ${call.name} did not run: its arguments are not a JSON object.`

export const REFUSAL =
  'Your last response hit the output limit, so this content is incomplete. The call was refused, so that no partial ' +
  'file is written. Write a small skeleton first, and add the rest with edits. Do not send the same large content again.'

export const LOOP_WARNING =
  'This is a loop. Stop repeating the call: either split the content, or tell the user that it is too large.'

export const REPAIR_NOTE =
  'The output limit cut these arguments short. Send complete arguments, and split any large content.'

export const nudgeNotice = (percent: number): string =>
  `${percent}% of the token budget is used. Finish your current thought and answer now; the work resumes next turn.`

export const RESUME_NOTICE = 'This is the next turn. Go on with any work that remains.'
