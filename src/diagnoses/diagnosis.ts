// A diagnosis is one rule with its words. To add one, write its file and list it in `index.ts`.
import type { Finding, FindingKind } from '../session/finding.js'
import type { Attempt, Compaction, SettingNames } from '../session/session.js'

/** What a rule adds to a finding. */
export type Facts = Partial<Finding>

export type Verdict = Facts & Pick<Finding, 'kind'>

/** A finding as `check` and `inspect` hold it, too. */
export type Worded = Omit<Finding, 'calls'>

export interface PastCompaction extends Compaction {
  /** How many responses came before it. */
  responses: number
  /** Of the responses on either side. The later one is absent until there is one. */
  promptBefore: number | null
  promptAfter?: number | null
}

/** The session before the attempt in question. */
export interface Past {
  findings: Finding[]
  compactions: PastCompaction[]
  /** The latest response that streamed to its end. */
  accepted: { line: number; promptTokens: number | null; resultSize: number } | null
}

/** Gives a finding its kind. The first that detects something wins. */
export interface Diagnosis {
  kind: FindingKind
  /** It runs on every attempt, so it must test cheap fields before it asks for `reply()` or `timing()`. */
  detect?(attempt: Attempt, past: Past): Facts | null
  /** More figures for a finding of this kind, whether this rule or a log's reader gave the kind. */
  measure?(attempt: Attempt, past: Past): Facts
  /** Once a log's findings are all in: it may change them, and gives any that belong to no attempt. */
  review?(session: Past, source: Pick<Finding, 'file' | 'harness'>): Finding[] | void
  /** The work stops here, as it does at a cut or a failure, until a later `response` or `call` goes well. */
  stopsWorkUntil?: 'response' | 'call'
  /** A sentence without its full stop. */
  cause(finding: Worded): string
  remedy(finding: Worded, settings: SettingNames): string
  /** Words for what only this rule puts into `inferredFrom`. */
  signs?: Readonly<Record<string, string>>
  /** Every pattern that it tries on an error's message. An extract keeps what each needs, and no other text. */
  phrases?: readonly RegExp[]
  /** The number that it takes from a finding's message, where a pattern for it would keep too many. */
  figure?(finding: Worded): number | null
}

/** Says more about a finding that keeps its kind, and is named in its `diagnoses`. The last one's remedy wins. */
export interface Refinement extends Partial<Pick<Diagnosis, 'review' | 'remedy' | 'signs' | 'phrases' | 'figure'>> {
  name: string
  refines: readonly FindingKind[]
  detect?(finding: Finding, attempt: Attempt, past: Past): Facts | null
  /** `cause` is the sentence so far. */
  cause?(finding: Worded, cause: string): string
}

/** The log states it, and there is nothing to add. */
export const STATED: Facts = {}
