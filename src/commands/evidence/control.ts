// A control is a session that got its file written under the conditions in which others lost theirs.
import { changesOf } from '../../census/changes.js'
import type { Collector } from '../../census/collector.js'
import { isCut } from '../../census/cost.js'
import { familiesOf } from '../../census/family.js'
import { resolveId } from '../../census/filters.js'
import { placesOf } from '../../census/ids.js'
import { load, type LoadOptions } from '../../census/load.js'
import { locate } from '../../census/locate.js'
import { reread, type Member } from '../../census/member.js'
import { callsWithRuns } from '../../session/calls.js'
import type { Finding } from '../../session/finding.js'
import { asString } from '../../session/json.js'
import { InputError, type Attempt } from '../../session/session.js'
import type { ToolTable } from '../../session/tools.js'
import type { EvidenceDetail } from './collector.js'
import type { EvidenceControl } from './schema.js'
import { shownEnding, type Shown } from './shown.js'

/** With its path and its tool as the log spells them. */
interface Write extends Omit<NonNullable<EvidenceControl['write']>, 'session' | 'outsideProject'> {
  cwd: string | null
}

/** Each candidate has to be read again. */
const MOST_CANDIDATES = 5

const bytesOf = (text: string | null): number => Buffer.byteLength(text ?? '')

class Writes implements Collector {
  readonly files = new Map<string, Write>()
  cap: number | null = null
  tools: ToolTable | null = null
  /** The steps so far, and how many there were at each write. */
  private steps = 0
  private readonly stepsAt = new Map<Write, number>()

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (attempt.attempt === 1) this.steps++
    this.cap = attempt.limits.cap
    this.tools = attempt.tools
    for (const { run, values, action, changes } of changesOf(attempt, finding)) {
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
            line,
            turn,
            step,
            attempt: attempt.attempt,
            path,
            cwd: run.cwd,
            tool: run.name,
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

export interface Control extends Omit<EvidenceControl, 'session' | 'label' | 'outcome' | 'write'> {
  member: Member
  write: Write | null
  tools: ToolTable | null
}

export async function shownControl(
  { member, write, tools: _, ...control }: Control,
  shown: Shown,
): Promise<EvidenceControl> {
  const session = shown.name('session', member.header.id)
  const shownWrite = ({ line, turn, step, attempt, path, cwd, tool, ...figures }: Write): EvidenceControl['write'] => ({
    session,
    line,
    turn,
    step,
    attempt,
    ...shown.path(path, cwd, member.header.cwd),
    tool: shown.name('tool', tool),
    ...figures,
  })
  const label = await shown.label(member)
  return { session, label, outcome: shownEnding(member.outcome), ...control, write: write && shownWrite(write) }
}

async function controlOf(member: Member, cuts: readonly Finding[], chosenBy: Control['chosenBy']): Promise<Control> {
  const writes = await reread(member, () => new Writes())
  const { cap } = writes
  const shares = <Value>(own: readonly Value[], theirs: readonly (Value | null)[]): boolean | null =>
    own.length === 0 || theirs.every((value) => value === null) ? null : own.some((value) => theirs.includes(value))
  return {
    member,
    chosenBy,
    cuts: member.findings.filter(isCut).length,
    sameModel: shares(
      member.models,
      cuts.map(({ model }) => model),
    ),
    sameCap: shares(
      cap === null ? [] : [cap],
      cuts.map((cut) => cut.cap),
    ),
    cap,
    write: writes.largest,
    tools: writes.tools,
  }
}

const cutsIn = (members: readonly Member[]): Finding[] => members.flatMap(({ findings }) => findings.filter(isCut))

/** The session with this id or id prefix, which may be outside the filters. */
export async function namedControl(
  prefix: string,
  selected: readonly Member[],
  paths: readonly string[],
  options: LoadOptions,
  lengths?: ReadonlyMap<string, number>,
): Promise<Control> {
  const find = (members: readonly Member[]): Member | undefined => {
    const id = resolveId(
      prefix,
      members.map(({ header }) => header.id),
    )
    return members.find(({ header }) => header.id === id)
  }
  const elsewhere = async (): Promise<Member[]> => {
    const files = await locate(prefix, await placesOf(paths, options.in), options.harness)
    return (await load(files, {}, undefined, lengths)).selected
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
export async function chosenControl(selected: readonly Member<EvidenceDetail>[]): Promise<Control | null> {
  const losers = selected.filter(({ drops }) => drops.some(({ finding }) => isCut(finding)))
  const calls = cutsIn(losers).flatMap((cut) => cut.calls.filter(({ delivery }) => delivery === 'recovered'))
  const rescuers = new Set(calls.map(({ laterCall }) => laterCall?.file))
  const candidates = familiesOf(losers)
    .flat()
    .filter(({ outcome, damaged, detail }) => outcome === 'completed' && !damaged && detail.figures.largestWork > 0)
    .filter(({ findings }) => !findings.some(isCut))
    .sort(
      (a, b) =>
        Number(rescuers.has(b.file)) - Number(rescuers.has(a.file)) ||
        b.detail.figures.largestWork - a.detail.figures.largestWork,
    )
  for (const member of candidates.slice(0, MOST_CANDIDATES)) {
    const control = await controlOf(member, cutsIn(losers.filter(({ family }) => family === member.family)), 'cutoff')
    if (control.write && control.sameModel !== false && control.sameCap !== false) return control
  }
  return null
}
