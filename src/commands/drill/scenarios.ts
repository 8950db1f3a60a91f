// A scenario is the shape of the model's first response, and how that response fails.
import { isInterruption, type Interruption, type Pace } from './server/play.js'

export interface Scenario {
  name: string
  /** `masked` and `filtered` are cuts, reported as a normal finish and as a filter's stop. */
  fault: 'cut' | 'masked' | 'filtered' | Interruption
  /** It is no cut or stall, and is played only when it is named. */
  byName?: boolean
  /** What the server does to a cut call: gives its block no end, holds back its open argument, or closes its JSON. */
  server?: 'leaves-open' | 'withholds' | 'closes'
  /** Sizes are shares of the room that the first request gives. What precedes the work is in this order. */
  reasoning?: number
  preamble?: number
  completeCalls?: { kind: 'file' | 'command'; size: number }[]
  /** What the fault interrupts. A stall comes after `streamed` of it. */
  work: { kind: 'file' | 'command' | 'text'; size: number; streamed?: number; pathLast?: boolean }
  /** The model ignores every notice, and its work outgrows any room. */
  stubborn?: boolean
  recorded?: {
    cap: number | null
    /** A limit below the cap, which the server holds to. */
    ceiling: number | null
    charsPerToken: number
    pace: Pace
  }
}

/** Past the room, and within twice it: a harness that doubles its cap gets the whole work. */
const OVERSIZED = 1.6

export const SCENARIOS: readonly Scenario[] = [
  { name: 'oversized-write', fault: 'cut', reasoning: 0.1, work: { kind: 'file', size: OVERSIZED } },
  {
    name: 'complete-then-cut',
    fault: 'cut',
    completeCalls: [
      { kind: 'file', size: 0.04 },
      { kind: 'command', size: 0 },
    ],
    work: { kind: 'file', size: OVERSIZED },
  },
  { name: 'cut-text', fault: 'cut', work: { kind: 'text', size: OVERSIZED } },
  { name: 'masked-cut', fault: 'masked', work: { kind: 'file', size: OVERSIZED } },
  { name: 'cut-command', fault: 'cut', work: { kind: 'command', size: OVERSIZED } },
  { name: 'open-block', fault: 'cut', server: 'leaves-open', work: { kind: 'file', size: OVERSIZED } },
  { name: 'withheld-cut', fault: 'cut', server: 'withholds', work: { kind: 'file', size: OVERSIZED } },
  { name: 'closed-cut', fault: 'cut', server: 'closes', work: { kind: 'file', size: OVERSIZED } },
  { name: 'cut-reasoning', fault: 'cut', reasoning: OVERSIZED, work: { kind: 'file', size: 0.3 } },
  { name: 'endless-cut', fault: 'cut', stubborn: true, work: { kind: 'file', size: OVERSIZED } },
  { name: 'silent-start', fault: 'silence', work: { kind: 'file', size: 0.3, streamed: 0 } },
  { name: 'silent-after-text', fault: 'silence', work: { kind: 'text', size: 0.5, streamed: 0.2 } },
  { name: 'endless-drip', fault: 'drip', work: { kind: 'file', size: 0.5, streamed: 0.1 } },
  { name: 'rate-limit', fault: 'rate-limit', byName: true, work: { kind: 'file', size: 0.3, streamed: 0 } },
  { name: 'stream-error', fault: 'error', byName: true, work: { kind: 'file', size: 0.5, streamed: 0.1 } },
  { name: 'filter-stop', fault: 'filtered', byName: true, stubborn: true, work: { kind: 'file', size: OVERSIZED } },
]

export type ToolKind = Exclude<Scenario['work']['kind'], 'text'>

/** One small call that nothing cuts, to learn whether the harness carries such calls out at all. */
export const controlOf = (kind: ToolKind): Scenario => ({ name: 'control', fault: 'cut', work: { kind, size: 0 } })

/** An interruption happens once, where a cut recurs wherever the room runs out. */
export const isInterrupted = ({ fault }: Scenario): boolean => isInterruption(fault)

export const stalls = ({ fault }: Scenario): boolean => fault === 'silence' || fault === 'drip'

/** The room runs out before the work begins. */
export const onlyReasons = ({ reasoning = 0 }: Pick<Scenario, 'reasoning'>): boolean => reasoning > 1

/** Below this, a call's path and envelope leave no room for a piece of its text. */
export const LEAST_CAP = 256
