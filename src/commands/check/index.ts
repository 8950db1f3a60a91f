// Applies rules to recorded sessions.
import { basename } from 'node:path'
import { censusOf, type Census } from '../../census/census.js'
import { allOf, type Collector } from '../../census/collector.js'
import { isCut, isFailed } from '../../census/cost.js'
import { familiesOf } from '../../census/family.js'
import { load, type LoadOptions, type Loaded } from '../../census/load.js'
import { noting, reread } from '../../census/member.js'
import type { Totals } from '../../census/totals.js'
import { UNREAD_STORE } from '../../logs/names.js'
import { readEach } from '../../logs/read.js'
import { failsGate, isOpenQuestion, tallyByRule, type Tally } from '../../output/gate.js'
import { groupBy } from '../../session/group.js'
import { InputError, type Problem } from '../../session/session.js'
import { applyBaseline, baselineOf, coverage, type Baseline, type BaselineEntry, type Judgement } from './baseline.js'
import { callsKept, continued, lineIn, parentTold, settledCompleted, type Checked, type Subject } from './criteria.js'
import { closed, cutRate, delivered, survived, wastedTokens } from './outcomes.js'
import { Inbox } from './parent-reports.js'
import {
  DEFAULT_RULES,
  REASONS,
  SESSION_RULES,
  rulesNamed,
  type CheckResult,
  type Excuse,
  type Rule,
  type Ruling,
  type SessionRule,
} from './result.js'
import { Setbacks, hasSetbacks } from './setbacks.js'

/** What a config file can set. */
export interface CheckSettings {
  /** Names of rules, or of the sets `default`, `AC` and `all`. */
  rules?: readonly string[]
  allowOpen?: boolean
  allowUnknown?: boolean
  allowSimulated?: boolean
  /** The most automatic continuations in a row that the rule `continued` allows. */
  maxContinuations?: number
  /** Cuts for each response, from 0 to 1. Setting a ceiling turns its rule on. */
  maxCutRate?: number
  maxWastedTokens?: number
  /** A file of failures to accept. */
  baseline?: string
}

export interface CheckOptions extends CheckSettings, LoadOptions {
  /** Accept every failure, and give the baseline that does so as `updatedBaseline`. No file is written. */
  updateBaseline?: boolean
}

export interface Check {
  schema: 'cutoff.check/1'
  /** No result fails the gate, and every log was read in full. */
  passed: boolean
  /** How many of the sessions were written by `replay --emit`. */
  simulated: number
  totals: Totals
  rules: (Tally & { rule: Rule })[]
  results: CheckResult[]
  /** Entries of the baseline that accept more than was found. */
  fixed: BaselineEntry[]
  updatedBaseline?: Baseline
  /** As in a census. */
  blindSpots: string[]
  problems: Problem[]
}

/** One retry with a higher cap, and three continuations. */
export const MAX_CONTINUATIONS = 4

const JUDGES: Record<SessionRule, (subject: Subject) => Ruling[]> = {
  AC1: callsKept,
  AC2: continued,
  AC3: settledCompleted,
  AC4: parentTold,
  AC5: delivered,
  survived: survived(),
  closed,
  stalls: survived('stall'),
  overflows: survived('context-window-exceeded'),
}

const CEILINGS = [
  { rule: 'cut-rate', setting: 'maxCutRate', judge: cutRate },
  { rule: 'wasted-tokens', setting: 'maxWastedTokens', judge: wastedTokens },
] as const

function rulesOf(settings: CheckSettings): Set<Rule> {
  const rules = new Set(rulesNamed(settings.rules ?? DEFAULT_RULES))
  for (const { rule, setting } of CEILINGS) {
    if (settings[setting] !== undefined) rules.add(rule)
    else if (rules.has(rule)) throw new InputError(`the rule ${rule} needs its ceiling: give --max-${rule}`)
  }
  return rules
}

/** Judges the sessions under `paths`. It refuses an empty selection, and simulated sessions unless they are allowed. */
export async function check(paths: readonly string[] = [], options: CheckOptions = {}): Promise<Check> {
  const rules = rulesOf(options)
  const known: Baseline =
    options.baseline === undefined
      ? { schema: 'cutoff.baseline/1', entries: [] }
      : (await import('./stored.js')).readBaseline(options.baseline)
  const read = await load(paths, options, { newCollector: newCheckCollector, needsLog: hasSetbacks })
  if (read.selected.length === 0) throw new InputError('no session passes the filters, so nothing was checked')
  const simulated = read.selected.filter(({ header }) => header.simulated)
  if (simulated[0] && !options.allowSimulated)
    throw new InputError(
      `${simulated[0].file}: a simulated session (${simulated.length} in all), which says nothing about a real harness; give --allow-simulated to check it anyway`,
    )
  const census = await censusOf(read, isFailed)
  const { judged, problems: found } = await judge(read, census, options)
  // A note on a given path that is no log says that it holds none: a recording that was never made.
  // Beside a store that cannot be read, the logs may lack the latest turns.
  const logs = new Set(familiesOf(read.selected).flatMap((family) => family.map(({ file }) => file)))
  const isUnread = ({ file, severity }: Problem): boolean =>
    severity === 'note' && !logs.has(file) && (paths.includes(file) || basename(file) === UNREAD_STORE)
  const problems = found.map((one): Problem => (isUnread(one) ? { ...one, severity: 'unreadable' } : one))
  const failures = judged.filter(({ result }) => failsGate(result))
  const isCovered = coverage(read.selected, rules, options)
  const updatedBaseline = options.updateBaseline ? baselineOf(failures, known, isCovered) : undefined
  const unused = applyBaseline(failures, (updatedBaseline ?? known).entries).filter(isCovered)
  const results = judged.map(({ result }) => result)
  return {
    schema: 'cutoff.check/1',
    passed: !results.some(failsGate) && problems.every(({ severity }) => severity === 'note'),
    simulated: simulated.length,
    totals: census.totals,
    rules: tallyByRule(results),
    results,
    fixed: updatedBaseline ? [] : unused,
    updatedBaseline,
    blindSpots: census.blindSpots,
    problems,
  }
}

export const newCheckCollector = (): Checked['detail'] & Collector => allOf({ setbacks: new Setbacks() })

/** `census` is `censusOf` what was read, with failed attempts followed up. */
export async function resultsOf(
  read: Loaded<Checked['detail']>,
  census: Census,
  options: CheckOptions,
): Promise<CheckResult[]> {
  return (await judge(read, census, options)).judged.map(({ result }) => result)
}

async function judge(
  { selected }: Loaded<Checked['detail']>,
  census: Census,
  options: CheckOptions,
): Promise<{ judged: Judgement[]; problems: Problem[] }> {
  const rules = rulesOf(options)
  const cutChildren =
    rules.has('AC3') || rules.has('AC4') ? selected.filter(({ findings }) => findings.some(isCut)) : []
  // A simulated session is linked to no family, so that it recovers nothing.
  const simulated = new Map(selected.filter(({ header }) => header.simulated).map((one) => [one.header.id, one]))
  const parentOf = ({ header, parent }: Checked): Checked | null =>
    header.simulated ? (simulated.get(header.parent ?? '') ?? null) : parent
  const parents = [...new Set(cutChildren.flatMap((child) => parentOf(child) ?? []))]
  const problems = [...census.problems]
  const rereads = await readEach(parents, (parent) => reread(parent, (file) => new Inbox(file)).catch(noting(problems)))
  const inboxes = new Map<unknown, Inbox | undefined>(parents.map((parent, index) => [parent, rereads[index]]))
  const { maxContinuations = MAX_CONTINUATIONS } = options
  const ids = new Set(familiesOf(selected).flatMap((family) => family.map(({ header }) => header.id)))
  const unexplained = census.notices.filter(({ limit, child }) => limit === null && !ids.has(child ?? ''))
  const unseenCuts = groupBy(unexplained, ({ file }) => file)
  const subjects = selected.map((member, index): Subject => {
    const missingRelatives = census.sessions[index]?.missingRelatives ?? []
    return {
      member,
      drops: groupBy(member.drops, ({ finding }) => finding),
      inbox: inboxes.get(parentOf(member)),
      missingRelatives,
      unseenCuts: unseenCuts.get(member.file) ?? [],
      maxContinuations,
    }
  })
  const judged: Judgement[] = SESSION_RULES.filter((rule) => rules.has(rule)).flatMap((rule) =>
    subjects.flatMap((subject) =>
      JUDGES[rule](subject).map((ruling) => ({
        member: subject.member,
        result: resultOf(rule, ruling, subject.member, options),
      })),
    ),
  )
  for (const { rule, setting, judge: measure } of CEILINGS) {
    const limit = options[setting]
    if (limit !== undefined)
      judged.push({ member: null, result: resultOf(rule, measure(census, limit), null, options) })
  }
  return { judged, problems }
}

function resultOf(rule: Rule, ruling: Ruling, member: Checked | null, settings: CheckSettings): CheckResult {
  const { locator, reason: found, ...facts } = ruling
  // What is missing from a damaged log could have failed the rule.
  const reason = member?.damaged && !isOpenQuestion({ rule, status: REASONS[found] }) ? 'damaged' : found
  const status = REASONS[reason]
  const { file, line, turn, step, attempt } = facts.finding ?? lineIn(member?.file ?? '', 1)
  const waiting = reason === 'open' || reason === 'still-open'
  const excuses: [Excuse, boolean | undefined][] = [
    ['damaged', reason === 'damaged'],
    ['allow-open', waiting && settings.allowOpen],
    ['allow-unknown', status === 'unknown' && settings.allowUnknown],
  ]
  return {
    rule,
    status,
    reason,
    session: member?.header.id ?? null,
    label: member?.label ?? null,
    simulated: member?.header.simulated ?? false,
    locator: locator ?? (member && { file, line, turn, step, attempt }),
    excused: excuses.find(([, applies]) => applies)?.[0] ?? null,
    ...facts,
  }
}
