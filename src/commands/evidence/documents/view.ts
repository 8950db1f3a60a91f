// Evidence with a language and a time zone: what every part of a document starts from.
import { DateTime } from 'luxon'
import { worst } from '../../../output/severity.js'
import { number, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import type { Evidence, EvidenceCall, EvidenceFinding, EvidenceSession } from '../schema.js'
import { code, plainText, t, type Badge, type Text, type Tone } from './blocks.js'
import { EN, type Words } from './en.js'
import type { DocumentOptions } from './options.js'
import { ZH } from './zh.js'

const TONES = new Map<string, Tone>([
  ...['lost', 'partial', 'fail', 'max-tokens', 'cap'].map((word): [string, Tone] => [word, 'bad']),
  ...['recovered', 'pass', 'completed'].map((word): [string, Tone] => [word, 'good']),
  ['window', 'window'],
  ['error', 'error'],
  ['unknown', 'doubt'],
])

export const toneOf = (word: string): Tone => TONES.get(word) ?? 'plain'

const MORE_THAN_ANY_OUTPUT = 1e7
const WEIGHTS = new Map<string | null, number>([
  ['lost', 3],
  ['partial', 3],
  ['unknown', 2],
  ['recovered', 1],
])

/** Higher is worse: by what became of its calls, then by whether it ended its turn, then by its cost. */
export function weightOf({ calls, cut, endedTurn, outputTokens }: EvidenceFinding): number {
  const fate = calls.reduce((most, { delivery }) => Math.max(most, WEIGHTS.get(delivery) ?? 0), 0)
  return fate * 4 + Number(cut) * 2 + Number(endedTurn) + 1 + (outputTokens ?? 0) / MORE_THAN_ANY_OUTPUT
}

export type Cause = keyof Words['causes']

export const causeOf = ({ cut, kind }: EvidenceFinding): Cause =>
  !cut ? 'error' : kind === 'window-filled' ? 'window' : 'cap'

/** Worth a mention, but nothing is known to have gone wrong. */
const HARMLESS = new Set(['cancelled', 'pause', 'unfinished'])

const BAD_OUTCOMES = new Set(['error', 'max-tokens'])

export const isFault = ({ kind }: EvidenceFinding): boolean => !HARMLESS.has(kind)

export const distinct = <Value>(values: readonly (Value | null)[]): Value[] => [
  ...new Set(values.filter((value) => value !== null)),
]

export class View {
  readonly words: Words
  readonly cuts: EvidenceFinding[]
  /** The faults that are not cuts. */
  readonly failures: EvidenceFinding[]
  private readonly sessions: Map<string, EvidenceSession>
  private readonly findings: Map<string, EvidenceFinding[]>

  constructor(
    readonly evidence: Evidence,
    private readonly options: DocumentOptions,
  ) {
    this.words = options.lang === 'zh' ? ZH : EN
    this.cuts = evidence.findings.filter(({ cut }) => cut)
    this.failures = evidence.findings.filter((finding) => !finding.cut && isFault(finding))
    this.sessions = new Map(evidence.sessions.map((session) => [session.id, session]))
    this.findings = groupBy(evidence.findings, ({ session }) => session)
  }

  /** What it holds of the logs' text. */
  get privacy(): string {
    return this.evidence.options.keepNames === false ? this.words.standIns : this.words.privacy
  }

  /** The worst of each kind is among them, so that a common kind does not hide another. */
  worstCuts(most: number, among: readonly EvidenceFinding[] = this.cuts): EvidenceFinding[] {
    const first = new Set([...groupBy(among, ({ kind }) => kind).values()].flatMap((same) => worst(same, 1, weightOf)))
    return worst(among, most, (cut) => weightOf(cut) + (first.has(cut) ? MORE_THAN_ANY_OUTPUT : 0))
  }

  findingsOf(id: string): EvidenceFinding[] {
    return this.findings.get(id) ?? []
  }

  /** Of all its faults together. It is 0 only if nothing is amiss, in a log that was read whole. */
  weight({ id, damaged, outcome }: EvidenceSession): number {
    const faults = this.findingsOf(id).filter(isFault)
    return faults.reduce((sum, finding) => sum + weightOf(finding), damaged || BAD_OUTCOMES.has(outcome) ? 0.5 : 0)
  }

  /** Those that ended badly, though no response of theirs shows why. */
  get unexplained(): EvidenceSession[] {
    return this.evidence.sessions.filter(
      ({ id, outcome }) => BAD_OUTCOMES.has(outcome) && !this.findingsOf(id).some(isFault),
    )
  }

  /** Its outcome. A harness has one word for both limits, so the last cut says which it was. */
  ending({ id, outcome }: EvidenceSession): string {
    const last = outcome === 'max-tokens' && this.findingsOf(id).findLast(({ cut }) => cut)
    return last ? causeOf(last) : outcome
  }

  session(id: string | null): EvidenceSession | undefined {
    return id === null ? undefined : this.sessions.get(id)
  }

  /** Its short id, and its label if it has one. */
  name(id: string, label: string | null = this.session(id)?.label ?? null): Text[] {
    return [code(shortId(id)), ...(label === null ? [] : [{ code: label, prose: true }])]
  }

  number(value: number | null): string {
    return number(value, this.words.unknown)
  }

  /** The words for a code, or the code itself if it is from a later release. */
  word(table: Readonly<Record<string, string>>, key: string): Text {
    return Object.hasOwn(table, key) ? table[key]! : code(key)
  }

  /** The same, for a place that holds no markup. */
  plain(table: Readonly<Record<string, string>>, key: string): string {
    return plainText(this.word(table, key))
  }

  badge(table: Readonly<Record<string, string>>, key: string): Badge {
    return { badge: this.plain(table, key), tone: toneOf(key) }
  }

  place({ turn, step, attempt }: Pick<EvidenceFinding, 'turn' | 'step' | 'attempt'>): string {
    const again = attempt !== null && attempt > 1 ? this.words.attempt(attempt) : ''
    return this.words.place(String(turn ?? '?'), String(step ?? '?')) + again
  }

  path({ path, outsideProject }: Pick<EvidenceCall, 'path' | 'outsideProject'>): Text {
    return path === null ? (outsideProject ? t`(${this.words.call.outside})` : '') : code(path)
  }

  dateTime(time: string | number): DateTime {
    return DateTime.fromMillis(new Date(time).getTime(), { zone: this.options.zone, locale: 'en-US' })
  }

  /** With the date and the offset, unless it is `short` and within one day. */
  span(from: string | null, to: string | null, short: boolean = false): string {
    if (from === null || to === null) return this.words.unknown
    const [start, end] = [this.dateTime(from), this.dateTime(to)]
    const format = (time: DateTime, dated: boolean): string => time.toFormat(dated ? 'yyyy-MM-dd HH:mm:ss' : 'HH:mm:ss')
    const offset = (time: DateTime): string => (short ? '' : time.toFormat(' ZZ'))
    const first = format(start, !short) + (start.offset === end.offset ? '' : offset(start))
    return `${first} → ${format(end, !short && !start.hasSame(end, 'day'))}${offset(end)}`
  }
}
