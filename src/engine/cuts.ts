// What follows any cut, of text or of a call: its record, and the room that the next response has.
import type { Call } from '../session/reply.js'
import { LEAST_REQUEST, pieceChars, spentTokens } from './budget.js'
import type { CutRecord } from './ledger.js'
import type { CutContext } from './notices.js'
import type { Cut, Response } from './response.js'
import type { Run } from './run.js'

export const sizeOf = (call: Call): CutRecord['calls'][number] => ({
  id: call.id,
  name: call.name,
  argumentChars: call.arguments.length,
})

export function recordCut(run: Run, { usage }: Response, { cause, cap }: Cut): CutRecord {
  const record: CutRecord = { cause, cap, contextWindow: run.contextWindow, usage, calls: [] }
  run.ledger.cuts.push(record)
  return record
}

export const factsOf = ({ cause, pieceChars }: CutContext): Pick<CutContext, 'cause' | 'pieceChars'> => ({
  cause,
  pieceChars,
})

/** Makes room if the window was the cause, and works out how much the next response can hold. */
export async function contextAfter(run: Run, response: Response, cut: Cut, heldTokens: number): Promise<CutContext> {
  const { contextWindow, policy } = run
  const compacts = cut.cause === 'window-filled' && policy.compactsAtWindow
  const compacted = compacts && (await run.compact(heldTokens))
  if (policy.joins === 'checked' && cut.cause === 'output-cap') run.raiseCap()
  const windowRoom = contextWindow === null || run.usedTokens === null ? Infinity : contextWindow - run.usedTokens
  const cap = cut.cause === 'server-cap' ? null : run.limitFor(run.ceiling, run.usedTokens ?? undefined).wire
  const room = Math.min(cap ?? spentTokens(response), windowRoom > 0 ? windowRoom : Infinity)
  return {
    ...cut,
    contextWindow,
    usage: response.usage,
    pieceChars: pieceChars(room, response),
    hasRoom: !compacts || compacted || (windowRoom >= LEAST_REQUEST && windowRoom < Infinity),
  }
}
