// The work that a cut left unfinished, and how its full size is known.
import { charsPerToken, spentTokens } from '../engine/budget.js'
import { isTextCut } from '../engine/response.js'
import { readArguments } from '../session/arguments.js'
import type { JsonObject } from '../session/json.js'
import { actionOf } from '../session/tools.js'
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
  payloadKey: string
  /** Of a file or an answer, the decoded text. Of any other call, all its arguments: the bulk can be in any. */
  streamed: string
  /** In characters, the streamed part included. */
  size: number
  basis: Basis
}

/** By default, the cut is assumed to have come halfway. */
const ASSUMED_GROWTH = 2

export function unfinishedWork({ finding, cut }: Recording, assumedSize: number | undefined): Work[] {
  const { reply } = cut
  const sizeOf = (streamed: string, witnessed: number | null): Pick<Work, 'streamed' | 'size' | 'basis'> => {
    if (witnessed !== null && witnessed > streamed.length) return { streamed, size: witnessed, basis: 'witnessed' }
    // When next to nothing streamed, twice that says nothing, so a quarter of the response stands in.
    const least = Math.round((spentTokens(cut) * charsPerToken(cut)) / 4)
    const size = assumedSize ?? Math.max(streamed.length * ASSUMED_GROWTH, least)
    return { streamed, size: Math.max(size, streamed.length + 1), basis: 'assumed' }
  }
  const calls = reply.calls.flatMap((call, index): Work[] => {
    if (call.complete) return []
    const args = readArguments(call.arguments)
    const { kind, path, payload, payloadKey } = actionOf(call.name, args)
    const target = { callId: call.id, tool: call.name, path, payloadKey: payloadKey ?? 'text' }
    if (kind !== 'write') return [{ kind: 'call', ...target, values: {}, ...sizeOf(call.arguments, null) }]
    const size =
      payload !== null && target.payloadKey in args.values
        ? { streamed: payload, size: payload.length, basis: 'recorded' as const }
        : sizeOf(payload ?? '', finding.calls[index]?.recoveredChars ?? null)
    return [{ kind: 'file', ...target, values: args.values, ...size }]
  })
  if (!isTextCut(cut)) return calls
  const size = sizeOf(reply.text, null)
  return [{ kind: 'text', callId: '', tool: '', path: null, values: {}, payloadKey: '', ...size }]
}
