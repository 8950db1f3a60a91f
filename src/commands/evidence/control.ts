// A control is a session that got its file written under the conditions in which others lost theirs.
import { CensusFold } from '../../census/summary.js'
import { changesOf } from '../../census/changes.js'
import { isCut } from '../../census/cost.js'
import type { Member } from '../../census/family.js'
import { resolveId } from '../../census/filters.js'
import { callsWithRuns } from '../../census/findings.js'
import { locate } from '../../census/locate.js'
import { familiesOf, survey, type SurveyOptions } from '../../census/load.js'
import { readLog } from '../../logs/read.js'
import type { Finding } from '../../session/finding.js'
import { asString } from '../../session/json.js'
import { InputError, type Attempt, type SessionHeader, type SessionSink } from '../../session/session.js'
import { shownName, shownPath } from './fields.js'
import type { EvidenceFold } from './collector.js'
import type { EvidenceControl } from './schema.js'

type Write = NonNullable<EvidenceControl['write']>

/** Each candidate has to be read again. */
const MOST_CANDIDATES = 5

const bytesOf = (text: string | null): number => Buffer.byteLength(text ?? '')

class WritesFold implements SessionSink {
  readonly files = new Map<string, Write>()
  cap: number | null = null
  /** The steps so far, and how many there were at each write. */
  private steps = 0
  private readonly stepsAt = new Map<Write, number>()

  constructor(private readonly header: SessionHeader) {}

  attempt(attempt: Attempt): void {
    if (attempt.attempt === 1) this.steps++
    this.cap = attempt.limits.cap
    for (const { run, values, action, changes } of changesOf(attempt)) {
      const call =
        changes.length > 0 ? callsWithRuns(attempt).find((one) => one.run?.line === run.line)?.call : undefined
      for (const { kind, path, target, chars } of changes.filter(({ extent }) => extent === 'whole')) {
        const file = this.files.get(target)
        const bytes = chars === null ? null : bytesOf(action.payload)
        if (file && kind === 'write') file.finalBytes = bytes
        else if (file) {
          const removed = bytesOf(asString(values.old_string ?? values.old_str))
          file.finalBytes = bytes === null || file.finalBytes === null ? null : file.finalBytes + bytes - removed
          file.edits++
        } else if (kind === 'write' && chars !== null) {
          const { line, turn, step, usage } = attempt
          const write: Write = {
            session: shownName(this.header.id),
            line,
            turn,
            step,
            attempt: attempt.attempt,
            ...shownPath(path, run.cwd, this.header.cwd),
            tool: shownName(run.name),
            outputTokens: usage?.outputTokens ?? null,
            reasoningTokens: usage?.reasoningTokens ?? null,
            argumentChars: call?.arguments.length ?? null,
            writtenChars: chars,
            laterSteps: 0,
            edits: 0,
            finalBytes: bytes,
          }
          this.files.set(target, write)
          this.stepsAt.set(write, this.steps)
        }
      }
    }
  }

  get largest(): Write | null {
    const sizeOf = (write: Write): number => write.finalBytes ?? write.writtenChars
    const [write] = [...this.files.values()].sort((a, b) => sizeOf(b) - sizeOf(a))
    return write ? { ...write, laterSteps: this.steps - this.stepsAt.get(write)! } : null
  }
}

export interface Control extends Omit<EvidenceControl, 'session' | 'label' | 'outcome'> {
  member: Member<CensusFold>
}

async function controlOf(
  member: Member<CensusFold>,
  cuts: readonly Finding[],
  chosenBy: Control['chosenBy'],
): Promise<Control> {
  const byteLimit = (): number => member.storedLength
  const { session } = await readLog(member.file, (header) => new WritesFold(header), { byteLimit })
  const cap = session?.sink.cap ?? null
  const shares = <Value>(own: readonly Value[], theirs: readonly (Value | null)[]): boolean | null =>
    own.length === 0 || theirs.every((value) => value === null) ? null : own.some((value) => theirs.includes(value))
  return {
    member,
    chosenBy,
    cuts: member.sink.findings.filter(isCut).length,
    sameModel: shares(
      member.models,
      cuts.map(({ model }) => model),
    ),
    sameCap: shares(
      cap === null ? [] : [cap],
      cuts.map((cut) => cut.cap),
    ),
    cap,
    write: session?.sink.largest ?? null,
  }
}

const cutsIn = (members: readonly Member<CensusFold>[]): Finding[] =>
  members.flatMap(({ sink }) => sink.findings.filter(isCut))

/** The session with this id or id prefix, which may be outside the filters. */
export async function namedControl(
  prefix: string,
  selected: readonly Member<CensusFold>[],
  paths: readonly string[],
  options: SurveyOptions,
): Promise<Control> {
  const find = (members: readonly Member<CensusFold>[]): Member<CensusFold> | undefined => {
    const id = resolveId(
      prefix,
      members.map(({ header }) => header.id),
    )
    return members.find(({ header }) => header.id === id)
  }
  const elsewhere = async (): Promise<Member<CensusFold>[]> => {
    const files = await locate(prefix, paths, options.harness)
    return (await survey(files, { byteLimit: options.byteLimit }, (file, header) => new CensusFold(file, header)))
      .selected
  }
  const member = find(familiesOf(selected).flat()) ?? find(await elsewhere().catch(noneIfAbsent))
  if (!member) throw new InputError(`--control: no one session's id starts with "${prefix}"`)
  return controlOf(member, cutsIn(selected), 'user')
}

function noneIfAbsent(error: unknown): never[] {
  if (error instanceof InputError) return []
  throw error
}

/**
 * A relative of a session that dropped a call, with the same model and cap, that wrote a file and completed with no
 * cut. One that made good a dropped call comes first, then those that sent the most in one response.
 */
export async function chosenControl(selected: readonly Member<EvidenceFold>[]): Promise<Control | null> {
  const losers = selected.filter(({ sink }) => sink.drops.some(({ finding }) => isCut(finding)))
  const calls = cutsIn(losers).flatMap((cut) => cut.calls.filter(({ delivery }) => delivery === 'recovered'))
  const rescuers = new Set(calls.map(({ laterCall }) => laterCall?.file))
  const candidates = familiesOf(losers)
    .flat()
    .filter(({ outcome, damaged, sink }) => outcome === 'completed' && !damaged && sink.largestWork > 0)
    .filter(({ sink }) => !sink.findings.some(isCut))
    .sort(
      (a, b) => Number(rescuers.has(b.file)) - Number(rescuers.has(a.file)) || b.sink.largestWork - a.sink.largestWork,
    )
  for (const member of candidates.slice(0, MOST_CANDIDATES)) {
    const control = await controlOf(member, cutsIn(losers.filter(({ family }) => family === member.family)), 'cutoff')
    if (control.write && control.sameModel !== false && control.sameCap !== false) return control
  }
  return null
}
