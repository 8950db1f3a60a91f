// One assistant message of a pi log.
import type { Fields } from '../../logs/skim.js'
import { readArguments } from '../../session/arguments.js'
import { asArray, asNumber, asObject, asString, asTime, type JsonObject } from '../../session/json.js'
import type { Failure, Finish } from '../../session/session.js'
import { TranscriptAttempt, type Unrepair } from '../transcript/attempt.js'
import { failWith } from '../transcript/errors.js'
import { reopened } from '../transcript/repairs.js'
import { SkimmedCall, proseOf } from '../transcript/skimmed.js'
import { usageFrom } from '../transcript/usage.js'
import { TOOLS } from './tools.js'

export const RESPONSE_FIELDS: Fields = {
  content: {
    type: 'word',
    text: 'later',
    thinking: 'later',
    id: 'value',
    name: 'word',
    arguments: 'later',
    argumentsError: 'value',
  },
  provider: 'word',
  model: 'word',
  usage: { input: 'value', output: 'value', cacheRead: 'value', cacheWrite: 'value', reasoning: 'value' },
  stopReason: 'word',
  rawStopReason: 'word',
  errorMessage: 'value',
  timestamp: 'value',
  durationMs: 'value',
}

const FINISHES = new Map<unknown, Finish>([
  ['length', 'max-tokens'],
  ['aborted', 'cancelled'],
  ['pending', 'unfinished'],
  ['deferred', 'unfinished'],
])
const RAW_TEXT_FOLLOWS = 'Received arguments:\n'

const unrepair: Unrepair = (call) => reopened(call, TOOLS)
/** A call that was cut before its first argument has no error. */
const asLogged: Unrepair = ({ input }) => (Object.keys(input).length === 0 ? '' : null)

function failureOf(message: string): Failure {
  const status = /^(?:[\w ]+ \()?([45]\d\d)\b/.exec(message)?.[1]
  return { code: null, message, status: status === undefined ? null : Number(status) }
}

export function attemptOf(message: JsonObject, line: number, time: number | null): TranscriptAttempt {
  const { stopReason } = message
  // Releases that time a response also keep arguments that do not parse. Earlier ones repair them, unmarked.
  const keepsRawText = message.durationMs !== undefined
  const attempt = new TranscriptAttempt(line, time, keepsRawText ? asLogged : unrepair)
  const { input, cacheRead, cacheWrite, output, reasoning } = asObject(message.usage)
  attempt.model = asString(message.model)
  attempt.provider = asString(message.provider)
  attempt.startedAt = asTime(message.timestamp)
  attempt.usage = usageFrom([input, cacheRead, cacheWrite], asNumber(output), reasoning)
  attempt.loggedFinish = FINISHES.get(stopReason) ?? null
  let last: SkimmedCall | null = null
  for (const item of asArray(message.content)) {
    const block = asObject(item)
    last = block.type === 'toolCall' ? callOf(block, line, time) : null
    if (last) attempt.addCall(last)
    else if (block.type === 'text') attempt.addProse('text', proseOf(block.text))
    else if (block.type === 'thinking') attempt.addProse('reasoning', proseOf(block.thinking))
  }
  if (stopReason === 'error') failWith(attempt, failureOf(asString(message.errorMessage) ?? ''))
  if (stopReason === 'length' && message.rawStopReason === 'model_context_window_exceeded')
    attempt.signs = { kind: 'window-filled', inferredFrom: [] }
  // What a stream that broke leaves of its last call is repaired, in every release.
  if (last && (stopReason === 'error' || stopReason === 'aborted'))
    last.unparsed ??= { text: reopened(last, TOOLS), abridged: true }
  return attempt
}

function callOf(block: JsonObject, line: number, time: number | null): SkimmedCall {
  const call = new SkimmedCall(asString(block.id) ?? '', asString(block.name) ?? '', block.arguments, line, time)
  const error = asString(block.argumentsError)
  if (error === null) return call
  const at = error.indexOf(RAW_TEXT_FOLLOWS)
  const text = at < 0 ? '' : error.slice(at + RAW_TEXT_FOLLOWS.length)
  call.unparsed = { text: (call.name === 'edit' && asOneEdit(text)) || text, abridged: at < 0 }
  call.rawChars = text.length
  return call
}

/** A list that was cut in its first edit's new text, without the list, so that this text can be salvaged. */
function asOneEdit(text: string): string | null {
  const flat = text.replace(/"edits"\s*:\s*\[\s*\{/, '')
  const { state, open } = readArguments(flat)
  return state === 'open' && open?.key === 'newText' ? flat : null
}
