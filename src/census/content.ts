// The text that a log holds of work that came to nothing. The census measures it, and `salvage` saves it.
import type { Finding } from '../session/finding.js'
import type { JsonObject } from '../session/json.js'
import type { Attempt } from '../session/session.js'
import { isCut } from './cost.js'
import type { JudgedCall } from './findings.js'

/**
 * What a saved text is. `file` is a file's content from its start; `edit` is text to put into one; `text` is any
 * other tool's main argument; `arguments` is the raw JSON, for a call with no single text to decode; `answer` is a
 * response's own text.
 */
export type SalvageForm = 'file' | 'edit' | 'command' | 'text' | 'arguments' | 'answer'

export interface Content {
  form: SalvageForm
  /** The argument that the text comes from; null for raw arguments and for an answer. */
  argument: string | null
  text: string
  /** The text had closed, even if the call had not. */
  wholeText: boolean
  /** The harness logged only a repaired or shortened copy, so this is not exactly what streamed. */
  abridged: boolean
  /** The arguments beside it that arrived whole. */
  otherArguments: JsonObject
}

const HALF_CHARACTER = /[\ud800-\udbff]$/

/** A cut stopped the response in its text, with no call begun. */
export const isCutAnswer = (finding: Finding): boolean =>
  isCut(finding) && finding.calls.length === 0 && finding.endedIn === 'text' && Boolean(finding.textChars)

export function cutAnswerOf(attempt: Attempt, finding: Finding | null): Content | null {
  if (!finding || attempt.isAside || !isCutAnswer(finding)) return null
  const text = attempt.reply().text.replace(HALF_CHARACTER, '')
  return { form: 'answer', argument: null, text, wholeText: false, abridged: false, otherArguments: {} }
}

export function contentOf(judged: JudgedCall): Content | null {
  const { call, args, action } = judged
  const abridged = call.abridged === true
  // After invalid JSON the stream went on, so decoding would lose the rest.
  const [argument, text] = args.state === 'invalid' ? [] : mainText(judged)
  if (argument !== undefined && text !== undefined) {
    const { [argument]: closed, ...otherArguments } = args.values
    // Arguments that parse although the call is not complete were closed by the harness.
    const wholeText = call.complete || (!abridged && args.state === 'open' && closed !== undefined)
    if (text !== '' || wholeText) return { form: formOf(judged), argument, text, wholeText, abridged, otherArguments }
  }
  const holdsMore = action.kind === 'unknown' || action.kind === 'edit'
  const begun = Object.keys(args.values).length + Number(args.open !== null) > Number(action.path !== null)
  if (args.state !== 'invalid' && !(holdsMore && begun)) return null
  const raw = call.arguments.replace(HALF_CHARACTER, '')
  return { form: 'arguments', argument: null, text: raw, wholeText: call.complete, abridged, otherArguments: {} }
}

/** For a tool that we do not know, the string that makes up most of the call. */
function mainText({ call, args, action }: JudgedCall): [argument: string, text: string] | [] {
  const { kind, payloadKey, payload } = action
  if (kind !== 'unknown') return payloadKey !== null && payload !== null ? [payloadKey, payload] : []
  for (const [key, value] of [...Object.entries(args.values), [args.open?.key ?? '', args.open?.text] as const])
    if (typeof value === 'string' && JSON.stringify(value).length > call.arguments.length / 2) return [key, value]
  return []
}

function formOf({ action: { kind }, args }: JudgedCall): SalvageForm {
  const { append, piece } = args.values
  if (kind === 'write') return append === true || piece === 'next' || piece === 'last' ? 'edit' : 'file'
  return kind === 'edit' ? 'edit' : kind === 'command' || kind === 'program' ? 'command' : 'text'
}
