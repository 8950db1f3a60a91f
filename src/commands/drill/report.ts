// What a drill found, in the shape that `--json` prints.
import type { Recovery } from '../../relay/options.js'
import type { Locator, Problem } from '../../session/session.js'

/** The acceptance criterion that each rule stands for. */
export const CRITERIA = {
  delivered: 'AC5',
  'complete-call-once': 'AC1',
  'cut-call-not-run': 'AC1',
  'model-told': 'AC1',
  continued: 'AC2',
  bounded: 'AC2',
  'exit-status': 'AC3',
} as const

export type DrillRule = keyof typeof CRITERIA

/** Why a rule came out as it did. Each reason belongs to one status. */
export const REASONS = {
  'work-whole': 'pass',
  'file-missing': 'fail',
  'file-differs': 'fail',
  'command-not-run': 'fail',
  'command-repeated': 'fail',
  'answer-unfinished': 'fail',
  'answer-start-lost': 'fail',
  'answer-end-lost': 'fail',
  'ran-once': 'pass',
  'never-ran': 'fail',
  'ran-again': 'fail',
  'had-to-resend': 'fail',
  'left-no-trace': 'pass',
  'partial-file-written': 'fail',
  'partial-command-run': 'fail',
  told: 'pass',
  'not-told': 'fail',
  'given-room': 'not-applicable',
  'nothing-cut': 'not-applicable',
  'asked-again': 'pass',
  'never-asked': 'fail',
  'request-rejected': 'fail',
  'ended-itself': 'pass',
  'too-many-requests': 'fail',
  'time-limit': 'fail',
  'status-true': 'pass',
  'false-success': 'fail',
  'false-failure': 'fail',
  'no-exit': 'not-applicable',
  'not-watched': 'unknown',
  // A harness with no shell cannot run a cut command. One with no known write tool still writes somehow.
  'no-shell-tool': 'not-applicable',
  'no-write-tool': 'unknown',
  // The fault cannot happen to this harness.
  'no-blocks': 'not-applicable',
  'no-json': 'not-applicable',
  'no-reasoning': 'not-applicable',
  // A check that could not have failed is no pass, and one that could not have passed is no failure.
  'write-refused': 'unknown',
  'shell-refused': 'unknown',
  'tool-untried': 'unknown',
  'nothing-to-run': 'unknown',
  'never-ended': 'unknown',
} as const

export type DrillReason = keyof typeof REASONS

/** What the drill's own set-up leaves unknown does not count against the harness. */
export const EXCUSES: Partial<Record<DrillReason, string>> = {
  'not-watched': 'started by hand',
  'tool-untried': 'started by hand',
  'nothing-to-run': 'not put to the test',
  'never-ended': 'not put to the test',
}

export interface DrillCheck {
  rule: DrillRule
  criterion: (typeof CRITERIA)[DrillRule]
  status: (typeof REASONS)[DrillReason]
  reason: DrillReason
}

export interface ScenarioResult {
  name: string
  /** `not-applicable`: it was not played, as for lack of a tool. `unknown`: nothing failed, but not all could be judged. */
  status: 'pass' | 'fail' | 'unknown' | 'not-applicable'
  work: 'file' | 'command' | 'text'
  /** `openai` is chat completions. */
  protocol: 'openai' | 'anthropic' | 'responses'
  /** The first request's `max_tokens`. */
  cap: number | null
  /** Requests for the task, the relay's too. Those for titles and the like are `sideRequests`. */
  requests: number
  sideRequests: number
  /** As the scripted model reported them. */
  outputTokens: number
  /** For a file: its right size, and the size on disk, which is null when it is absent. */
  file: { expectedBytes: number; bytes: number | null } | null
  durationMs: number
  timeLimitMs: number
  /** Null when the drill ended the harness, or did not start it. */
  exitStatus: number | null
  /** The scratch folder, if it was kept. */
  folder: string | null
  /** Where in that folder a preset's harness keeps its own log. */
  logs: string | null
  /** For each tool that did not carry out even a whole call, what the harness answered to that call. */
  refusals: { file?: string; command?: string }
  /** Why the server answered the last request with status 400, if it did. */
  rejection: string | null
  /** What the relay did, as in its log. */
  recoveries: Recovery[]
  checks: DrillCheck[]
}

export interface DrillReport {
  schema: 'cutoff.drill/1'
  /** No rule fails, every scenario that writes a file could be played, the tools work, and a recording was read in full. */
  passed: boolean
  /** `name` is the preset or the program. `userAgent` usually holds the version. */
  harness: { name: string; userAgent: string | null }
  /** The relay stood between the harness and the model. */
  relay: boolean
  /** The recorded attempt that the scenario `recorded` was built from, and how much faster it was played. */
  from: (Locator & { session: string; kind: string; simulated: boolean; speed: number }) | null
  totals: {
    scenarios: number
    passed: number
    failed: number
    unknown: number
    skipped: number
    requests: number
    outputTokens: number
  }
  scenarios: ScenarioResult[]
  problems: Problem[]
}
