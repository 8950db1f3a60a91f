// The work that a response set out to do, and how its full size is known.
import { charsPerToken, spentTokens } from '../../engine/budget.js'
import { isTextCut } from '../../engine/response.js'
import { readArguments } from '../../session/arguments.js'
import type { JsonObject } from '../../session/json.js'
import { actionOf, toolOf } from '../../session/tools.js'
import type { Recording } from './recording.js'

/** `recorded`: all that was needed is in the log. `witnessed`: a later write gives the size. */
export type Basis = 'recorded' | 'witnessed' | 'assumed'

export interface Work {
  kind: 'file' | 'call' | 'text'
  callId: string
  tool: string
  path: string | null
  /** The arguments that streamed whole. */
  values: JsonObject
  pathKey: string
  payloadKey: string
  /** Of a file or an answer, the decoded text. Of any other call, all its arguments: the bulk can be in any. */
  streamed: string
  /** In characters, the streamed part included. */
  size: number
  basis: Basis
  /** The call's arguments or the text, when all of it streamed. */
  whole: string | null
}

/** By default, the cut is assumed to have come halfway. */
const ASSUMED_GROWTH = 2

/** Stands for text that the log does not hold. */
export const FILLER = '·'

export const textOf = ({ streamed }: Work, from: number, to: number): string =>
  streamed.slice(from, to).padEnd(to - from, FILLER)

/** The response's text, if it has or lacks any, and then each of its calls. */
export function workOf({ finding, cut }: Recording, assumedSize: number | undefined): Work[] {
  const { reply } = cut
  type Sized = Pick<Work, 'streamed' | 'size' | 'basis'>
  const known = (streamed: string): Sized => ({ streamed, size: streamed.length, basis: 'recorded' })
  const sizeOf = (streamed: string, witnessed: number | null): Sized => {
    if (witnessed !== null && witnessed > streamed.length) return { streamed, size: witnessed, basis: 'witnessed' }
    // When next to nothing streamed, twice that says nothing, so a quarter of the response stands in.
    const least = Math.round((spentTokens(cut) * charsPerToken(cut)) / 4)
    const size = assumedSize ?? Math.max(streamed.length * ASSUMED_GROWTH, least)
    return { streamed, size: Math.max(size, streamed.length + 1), basis: 'assumed' }
  }
  const calls = reply.calls.map((call, index): Work => {
    const args = readArguments(call.arguments)
    const { kind, path, payload, payloadKey } = actionOf(call.name, args, cut.tools)
    const whole = call.complete ? call.arguments : null
    const { pathKey = 'path' } = toolOf(call.name, args, cut.tools)
    const target = { callId: call.id, tool: call.name, path, pathKey, payloadKey: payloadKey ?? 'text', whole }
    if (kind !== 'write' || (call.complete && (payload === null || path === null)))
      return {
        kind: 'call',
        ...target,
        values: {},
        ...(call.complete ? known(call.arguments) : sizeOf(call.arguments.slice(0, call.rawChars), null)),
      }
    const size =
      payload !== null && target.payloadKey in args.values
        ? known(payload)
        : sizeOf(payload ?? '', finding?.calls[index]?.recoveredChars ?? null)
    return { kind: 'file', ...target, values: args.values, ...size }
  })
  const answer = { kind: 'text' as const, callId: '', tool: '', path: null, values: {}, pathKey: '', payloadKey: '' }
  if (finding && isTextCut(cut)) return [{ ...answer, whole: null, ...sizeOf(reply.text, null) }, ...calls]
  return reply.text === '' ? calls : [{ ...answer, whole: reply.text, ...known(reply.text) }, ...calls]
}
