// Where a write's text belongs in a staged file. There are two ways to tell: a `piece` mark, or repeated lines.
import type { StagedFile } from '../session/message.js'
import type { Write } from './aim.js'
import { MORE, echoesNotice } from './notices.js'
import { LEAST_REPEAT, afterRepeat, commonStart, isDistinct, occursOnce, overlapOf } from './repeats.js'

export type Placed =
  | { refusal: string }
  /** `text` is the file so far. `afresh`: it comes from this write alone. */
  | { text: string; afresh: boolean; isLast: boolean }

/** `isCut`: the write stops short. `file` is absent when nothing is staged for its path. */
export type Placing = (write: Write & { text: string }, file: StagedFile | undefined, isCut: boolean) => Placed

export const isMarked = ({ values }: Write): boolean => (values.piece ?? '') !== ''

const LEAST_REPEATED_LINE = 8
const LONGEST_HEAD = 200

/** It goes back into the kept text. Where that text repeats itself, no exchange could show this. */
function goesBack(kept: string, piece: string): boolean {
  // One character over and over, as a replay's filler is, marks no place, and a search would copy all that is kept.
  if (kept.length > 1 && piece.slice(1) === piece.slice(0, -1)) return false
  const overlap = overlapOf(kept, piece)
  const isLine = kept.at(-overlap.length - 1) === '\n' && overlap.replace(/\s/g, '').length >= LEAST_REPEATED_LINE
  if ((overlap === kept || isLine || overlap.length >= LEAST_REPEAT) && isDistinct(overlap, kept)) return true
  return [commonStart(kept, piece), piece.slice(0, LONGEST_HEAD)].some(
    (head) => head.length >= LEAST_REPEAT && isDistinct(head.slice(0, LONGEST_HEAD), kept),
  )
}

export const placeByMark: Placing = (write, file, isCut) => {
  const { text, values } = write
  const streamed = file?.text ?? ''
  const isResend = text.startsWith(streamed) && (text.length > streamed.length || (!isCut && file?.textEnded === true))
  if (values.piece === 'first') return { text, afresh: true, isLast: false }
  if (!isMarked(write) && (isResend || streamed === '')) return { text, afresh: true, isLast: true }
  if (!isMarked(write) && !(values.append && file?.path))
    return { refusal: 'It is not clear whether this is the rest of the cut file, a new start or another file.' }
  if (isMarked(write) && values.piece !== 'next' && values.piece !== 'last')
    return { refusal: '"piece" must be "first", "next" or "last".' }
  if (!file || (streamed === '' && file.pieces === 0))
    return { refusal: `Nothing is kept for ${write.path ?? 'this file'}. Send the file from its start.` }
  const [kept, begun] = [streamed.slice(0, file.keptChars), streamed.slice(file.keptChars)]
  const isLast = values.piece === 'last'
  if (!text.startsWith(begun) && ((isLast && !isCut) || !begun.startsWith(text)))
    return { refusal: 'This piece does not begin where the kept text ends.' }
  if (goesBack(kept, text)) return { refusal: 'This piece repeats text that is already kept.' }
  return { text: kept + text, afresh: false, isLast }
}

/** How much of its start a rewrite has to share with the file. Documents in one file often share less. */
const LEAST_SAME_START = 120
const ENDS_IN_MORE = new RegExp(`(?:(?<=^|\\n)\\+)?${MORE}\\s*$`)
/** A patch tool's grammar makes each call begin and end so, even one that holds only a rest. */
const PATCH_HEAD = /^\*\*\* Begin Patch\n(?:\*\*\* (?:Add|Update) File: .*\n)?(?:@@.*\n)?/
const PATCH_END = /\*\*\* End Patch\s*$/

export const placeByRepeat: Placing = (write, file, isCut) => {
  const streamed = file?.text ?? ''
  const kept = streamed.slice(0, file?.keptChars)
  const ending = (write.isPatch && PATCH_END.exec(write.text)?.[0]) || ''
  const body = write.text.slice(0, write.text.length - ending.length)
  const sent = isCut ? body : body.replace(ENDS_IN_MORE, '')
  const isLast = sent === body
  const headOf = (text: string): number => (write.isPatch && PATCH_HEAD.exec(text)?.[0].length) || 0
  const rest = afterRepeat(kept, sent) ?? afterRepeat(kept, sent.slice(headOf(sent)))
  const start = commonStart(kept, sent)
  const afresh = start === kept && (rest !== null || file?.textEnded === true)
  const isRewrite =
    start.length >= headOf(kept) + LEAST_SAME_START && isDistinct(start, kept) && occursOnce(start, sent)
  if (streamed !== '' && !afresh && rest === null && !isRewrite)
    return { refusal: 'Its text does not begin with the quoted lines.' }
  const text = afresh || rest === null ? sent : kept + rest
  const added = text.slice(commonStart(streamed, text).length)
  // A weak model copies what it is shown, and closes the call.
  const isNew = text.startsWith(kept)
    ? !streamed.startsWith(text.trimEnd())
    : added.split('\n').some((line) => !streamed.includes(line.trim()))
  if (!isNew && !(file?.textEnded && text === streamed && !isCut)) return { refusal: 'It holds nothing new.' }
  const repeat = rest === null ? '' : sent.slice(0, sent.length - rest.length).trim()
  if (echoesNotice(added, streamed) || (repeat.length >= LEAST_REPEAT && rest?.trimStart().startsWith(repeat)))
    return { refusal: 'It holds text that is not the next part of the file.' }
  if (write.isPatch && isLast && !isCut && ending === '') return { refusal: 'The patch has no end.' }
  return { text: isLast && !isCut ? text + ending : text, afresh: afresh || rest === null, isLast }
}
