// opencode hands a call that does not parse to a tool named `invalid`, which succeeds.
import { readArguments, streamedText } from '../../session/arguments.js'
import { asObject, asString } from '../../session/json.js'
import type { CallResult, LoggedCall } from '../transcript/attempt.js'
import { leftOpen, patchArguments } from '../transcript/patch-calls.js'
import type { ToolPart } from './records.js'

const BEFORE_RAW_TEXT = 'JSON parsing failed: Text: '
const AFTER_RAW_TEXT = '.\nError message:'

function unparsedIn(name: string, error: string): Pick<LoggedCall, 'unparsed' | 'rawChars'> {
  const [start, end] = [error.indexOf(BEFORE_RAW_TEXT), error.lastIndexOf(AFTER_RAW_TEXT)]
  if (start < 0) return {}
  const text = error.slice(start + BEFORE_RAW_TEXT.length, end < start ? undefined : end)
  const args = readArguments(text)
  const patch = name === 'apply_patch' && args.state === 'open' ? streamedText(args, 'patchText') : null
  if (patch === null) return { unparsed: { text, abridged: end < start } }
  return { unparsed: { text: leftOpen(patchArguments(patch)), abridged: end < start }, rawChars: text.length }
}

export function callOf(part: ToolPart, line: number): LoggedCall {
  const { id, tool, status, output: text, time } = part
  const input = asObject(part.input)
  const resultAs = (outcome: CallResult['outcome']): CallResult => ({ outcome, text, line })
  if (tool === 'invalid') {
    const [name, error] = [asString(input.tool) ?? '', asString(input.error) ?? '']
    return { id, name, input: {}, ...unparsedIn(name, error), line, time, result: resultAs('refused') }
  }
  const isEmpty = Object.keys(input).length === 0
  // The text of a call is not stored while it streams.
  if (isEmpty && (status === 'pending' || part.interrupted === true))
    return { id, name: tool, input, unparsed: { text: '', abridged: true }, line, time }
  const failed = status === 'error' || (part.exit !== undefined && part.exit !== 0)
  const hasEnded = (status === 'completed' || status === 'error') && part.interrupted !== true
  const patch = tool === 'apply_patch' ? asString(input.patchText) : null
  const result = resultAs(!hasEnded ? 'unknown' : failed ? 'failed' : 'succeeded')
  const asPatch = patch === null ? {} : { input: patchArguments(patch), rawChars: JSON.stringify(input).length }
  return { id, name: tool, input, line, time, result, ...asPatch }
}
