/** A policy is a set of options on the one engine. */
export interface Policy {
  /** On a length finish: `drop` every call and end the turn, or judge each call alone and `recover`. */
  onCut: 'drop' | 'recover'
  /** Treat a normal finish as a cut when its output is at the cap and stops short. */
  detectsMaskedCuts: boolean
  /** Hand a call to its tool even though its arguments are not whole. */
  runsBrokenCalls: boolean
  /** Resend once at this cap, if that is higher and the cap is not the user's. Null never does. */
  escalatedCap: number | null
  /** How many cuts of one call the turn goes on after. A piece that fits is not a cut. */
  maxCallCuts: number
  maxTextCuts: number
  /** How many pieces one staged file may take. */
  maxPieces: number
}

export const POLICIES = {
  dsh: {
    onCut: 'drop',
    detectsMaskedCuts: false,
    runsBrokenCalls: true,
    escalatedCap: null,
    maxCallCuts: 0,
    maxTextCuts: 0,
    maxPieces: 0,
  },
  corrected: {
    onCut: 'recover',
    detectsMaskedCuts: true,
    runsBrokenCalls: false,
    escalatedCap: 64_000,
    maxCallCuts: 2,
    maxTextCuts: 3,
    maxPieces: 16,
  },
} as const satisfies Record<string, Policy>

export type PolicyName = keyof typeof POLICIES
