// What the model is told. Each notice names the real limit, so that the model does not blame the other one.
import type { StagedFile } from '../session/message.js'
import type { Call } from '../session/reply.js'
import type { CutRecord } from './ledger.js'
import type { Policy } from './policy.js'
import { LEAST_REPEAT, characterAt, quoteOf } from './repeats.js'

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

function anchor(text: string, subject: string = 'It'): string {
  const tail = text
    .slice(characterAt(text, Math.max(0, text.length - ANCHOR_CHARS)))
    .replace(/<(?=\/?tail>)/g, '<\u200b')
  return `${subject} ends with the text between these tags. Repeat none of it, and write only what follows.\n<tail>${tail}</tail>`
}

/** Ends a file's text when more is to come. */
export const MORE = '<<MORE>>'

const CUT_OPENING = 'Your last response was cut'
const STALLED = 'The connection dropped during your last response.'
const MISFIT = 'Your last try did not go on from the right place, and was discarded.'
const DISCARDED = 'You have tried once since, and that try was discarded.'
const NOT_WRITTEN = 'The start of the file is saved, but the file is not written yet.'
const REPEAT_LINES = 'Its text must begin with exactly the lines below, and go on from there to the end of the file.'
const REPEAT_WORDS = 'Repeat this text exactly, then continue it:'
const OWN_WORDS = [CUT_OPENING, STALLED, MISFIT, DISCARDED, NOT_WRITTEN, REPEAT_LINES, REPEAT_WORDS, MORE].map(
  (words) => words.slice(0, LEAST_REPEAT),
)

/** `text` holds words of a notice, which the model's work so far did not. */
export const echoesNotice = (text: string, earlier: string): boolean =>
  OWN_WORDS.some((words) => text.includes(words) && !earlier.includes(words))

type Joins = Pick<Policy, 'joins'>

const pieceRule = (pieceChars: number): string =>
  `Give "piece" and the path before the text, and at most ${pieceChars} characters of text in each call.`

function adviceByMark({ tool, path, text, keptChars, pieces }: StagedFile, pieceChars: number): string {
  if (text === '' && pieces === 0)
    return `Send the file in pieces, setting "piece" to "first", then "next", then "last". ${pieceRule(pieceChars)}`
  return [
    `The first ${keptChars} characters of ${path ?? 'the file'} are kept, but it is not written yet.`,
    `Send the rest with ${tool}, setting "piece" to "next", or to "last" when the file is whole.`,
    'To start afresh, set it to "first".',
    'Give the last piece any other arguments that the cut call was to have.',
    pieceRule(pieceChars),
    keptChars < text.length &&
      `The next piece must begin with ${JSON.stringify(text.slice(keptChars))}, which you have to send again.`,
    keptChars > 0 && anchor(text.slice(0, keptChars), 'The file so far'),
  ]
    .filter(Boolean)
    .join(' ')
}

/** The quotation comes last and has no closing mark, since a weak model would copy that too. */
function adviceByRepeat(file: StagedFile & { needsPieces: boolean }, pieceChars: number): string {
  const { tool, path, text, keptChars, needsPieces, textEnded } = file
  const again = `Call ${tool} again${path === null ? '' : ` for ${path}`}`
  const more = `If you stop before the end of the file, end the text with ${MORE}, and you will be asked for the rest.`
  const size = needsPieces ? ` Put at most ${pieceChars} characters of text in the call.` : ''
  if (text === '') return `${again}, from the start of the file.${size} ${more}`
  const task = textEnded ? 'Give its other arguments first.' : 'Send only the rest of the file.'
  return `${NOT_WRITTEN} ${again}. ${task}${size} ${more} ${REPEAT_LINES}\n\n${quoteOf(text.slice(0, keptChars))}`
}

export const fileAdvice = (file: StagedFile & { needsPieces: boolean }, pieceChars: number, { joins }: Joins): string =>
  (joins === 'checked' ? adviceByRepeat : adviceByMark)(file, pieceChars)

export const resendAdvice = (pieceChars: number): string =>
  `Send it again, split into calls of at most ${pieceChars} characters.`

export const owedNotice = (tool: string, advice: string): string => `The cut call to ${tool} has not run. ${advice}`

export const cutCallNotice = (call: Call, context: CutContext, advice: string): string =>
  `Your last response ${causeOf(context)} Call ${call.id} to ${call.name} stopped after ${call.arguments.length} ` +
  `characters and did not run. ${advice}`

const GO_ON = 'Go on from the exact point of the cut, even mid-sentence, with no apology and no summary'

function goOn(text: string, { joins }: Joins, manner: string): string {
  if (text.trim() === '') return `${GO_ON}${manner}.`
  return joins === 'checked' ? `${REPEAT_WORDS}\n\n${quoteOf(text)}` : `${GO_ON}${manner}. ${anchor(text)}`
}

export const cutTextNotice = (text: string, context: CutContext, policy: Joins, afterMisfit: boolean = false): string =>
  `Your last response ${causeOf(context)} ${afterMisfit ? `${MISFIT} ` : ''}${goOn(text, policy, ', and work in smaller pieces')}`

export const misfitNotice = (reason: string | null): string =>
  `${DISCARDED} ${reason ?? 'It did not finish the call that was cut.'}`

export const stallNotice = (text: string, policy: Joins): string => `${STALLED} ${goOn(text, policy, '')}`

export const GAP = 'An earlier write of its response was refused, so this piece would leave a gap.'

export const HELD = 'This call is accepted, and will run once the cut work is whole. Do not send it again.'

export const NOT_ASKED = 'This call did not run. Send only what was cut; other calls can follow later.'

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
