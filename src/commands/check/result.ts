// The rules, and every reason that a result can have. Only `render` makes sentences of them.
import type { Finding } from '../../session/finding.js'
import { InputError, type Locator } from '../../session/session.js'
import type { Status } from '../../output/gate.js'

export const CRITERIA = ['AC1', 'AC2', 'AC3', 'AC4', 'AC5'] as const
export const SESSION_RULES = [...CRITERIA, 'survived', 'closed', 'stalls', 'overflows'] as const
export const RULES = [...SESSION_RULES, 'cut-rate', 'wasted-tokens'] as const
export const DEFAULT_RULES = ['AC5', 'survived', 'closed'] as const

export type Rule = (typeof RULES)[number]
export type SessionRule = (typeof SESSION_RULES)[number]

/** What people read and type. JSON, JUnit and baselines have the ids. */
export const PLAIN_NAMES: Readonly<Partial<Record<Rule, string>>> = {
  AC1: 'calls-kept',
  AC2: 'continued',
  AC3: 'settled',
  AC4: 'parent-told',
  AC5: 'delivered',
}

const plainName = (rule: Rule): string => PLAIN_NAMES[rule] ?? rule

const RULE_NAMES = new Map<string, readonly Rule[]>([
  ...RULES.flatMap((rule) => [rule.toLowerCase(), plainName(rule)].map((name): [string, Rule[]] => [name, [rule]])),
  ['default', DEFAULT_RULES],
  ['ac', CRITERIA],
  ['all', SESSION_RULES],
])

/** The rules that these names of rules and sets stand for. */
export function rulesNamed(names: readonly string[]): Rule[] {
  const choices = `choose from ${RULES.map(plainName).join(', ')}, the aliases AC1 to AC5, or the sets default, AC and all`
  if (names.length === 0) throw new InputError(`no rule was chosen: ${choices}`)
  return names.flatMap((name) => {
    const rules = RULE_NAMES.get(name.trim().toLowerCase())
    if (!rules) throw new InputError(`"${name}" is not a rule: ${choices}`)
    return rules
  })
}

/** Baselines store these names, so none may change. */
export const REASONS = {
  'no-cut': 'not-applicable',
  'no-cut-call': 'not-applicable',
  'not-a-child': 'not-applicable',
  'not-recovered': 'not-applicable',
  'nothing-to-tell': 'not-applicable',
  stopped: 'not-applicable',
  'still-open': 'unknown',
  killed: 'unknown',
  damaged: 'unknown',
  'calls-kept': 'pass',
  'complete-call-dropped': 'fail',
  'cut-call-unrecorded': 'fail',
  'cut-call-ran': 'fail',
  'message-not-logged': 'unknown',
  continued: 'pass',
  'not-continued': 'fail',
  'continued-by-person': 'fail',
  'woken-by-message': 'fail',
  'too-many-continuations': 'fail',
  'settled-completed': 'pass',
  'settled-otherwise': 'fail',
  'reported-as-cut': 'fail',
  'told-in-full': 'pass',
  'limit-not-named': 'fail',
  'tool-not-named': 'fail',
  'neither-named': 'fail',
  'parent-not-read': 'unknown',
  'no-report': 'unknown',
  'nothing-dropped': 'pass',
  recovered: 'pass',
  lost: 'fail',
  partial: 'fail',
  'delivery-unknown': 'unknown',
  'child-not-read': 'unknown',
  'cut-unlogged': 'unknown',
  'no-setback': 'pass',
  'went-on': 'pass',
  'family-delivered': 'pass',
  cancelled: 'pass',
  died: 'fail',
  'results-unseen': 'fail',
  ended: 'pass',
  open: 'fail',
  'within-ceiling': 'pass',
  'over-ceiling': 'fail',
  'not-measured': 'unknown',
} as const satisfies Record<string, Status>

export type Reason = keyof typeof REASONS

/** What a sentence needs besides the reason. None of it is text from a prompt, a file or a command. */
export interface Facts {
  /** The cut or failure that was judged. */
  finding?: Omit<Finding, 'calls'>
  /** The calls concerned, with their paths as spelled. */
  calls?: { name: string; path: string | null }[]
  /** How a turn ended. */
  ending?: string
  /** A count or a rate, and its ceiling. */
  value?: number | null
  limit?: number
  /** `value` is a lower bound. */
  atLeast?: boolean
  /** Part of the family was not read, and may have delivered the calls. */
  missingRelatives?: string[]
  /** A rewritten file ended up under half of what had streamed. */
  shrunk?: boolean
}

export interface Ruling extends Facts {
  reason: Reason
  /** By default, that of the finding. */
  locator?: Locator
}

/**
 * Why a result keeps its status and does not fail the gate. `allow-open` also covers what is unknown only because its
 * turn has not ended. `damaged` is a rule that found nothing wrong in a damaged log, and so is `unknown`.
 */
export type Excuse = 'baseline' | 'allow-open' | 'allow-unknown' | 'damaged'

export interface CheckResult extends Facts {
  rule: Rule
  status: Status
  reason: Reason
  /** Null for a ceiling, which is on all sessions together. */
  session: string | null
  label: string | null
  simulated: boolean
  locator: Locator | null
  excused: Excuse | null
}
