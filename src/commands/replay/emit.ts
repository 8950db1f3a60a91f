// Writes the corrected run as DSH logs: each family with a cut as it was recorded, with the engine's steps in place
// of each cut. The logs have new ids and are marked as simulated.
import { hash } from 'node:crypto'
import { allOf } from '../../census/collector.js'
import { familiesOf } from '../../census/family.js'
import { reread, type Member } from '../../census/member.js'
import { noticesIn, type ParentNotice } from '../../census/notices.js'
import type { Settlement } from '../../engine/settlement.js'
import { SessionBuilder } from '../../harnesses/dsh/builder.js'
import type { ScriptedCall } from '../../harnesses/dsh/script.js'
import { compressBatches } from '../../logs/compress.js'
import type { Content, Write } from '../../output/atomic.js'
import { groupBy } from '../../session/group.js'
import { CLOSING_TEXT } from './cooperative-ports.js'
import { runStandIn, type Simulation } from './cuts.js'
import type { Tuning } from './play.js'
import { eachRecording, type Recording } from './recording.js'
import { replacer } from './replacer.js'
import type { ReplayReport } from './report.js'
import { Transcript, scriptOf, type Entry } from './transcript.js'

export interface EmittedLog {
  /** The new id. */
  session: string
  /** The id of the session that it replays. */
  from: string
  /** Relative to the output folder. */
  file: string
  /** Made while the recorded log is read again. */
  content: Content
}

const ENGINE_SOURCE = { kind: 'plugin', plugin: 'agent-cutoff' }
const SETTLING_MS = 1000
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2

const addedMs = ({ result, ports }: Simulation): number => result.durationMs - (ports.played[0]?.durationMs ?? 0)

const uuidOf = (seed: string): string =>
  hash('sha256', seed).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')

/** `report` is the replay of `selected`. */
export async function emitLogs(
  selected: readonly Member[],
  report: ReplayReport,
  tuning: Tuning,
): Promise<EmittedLog[]> {
  const logs: EmittedLog[] = []
  const withCuts = new Set(report.recorded.flatMap(({ subject, file }) => (subject === 'cut' ? file : [])))
  for (const [index, members] of familiesOf(selected.filter(({ file }) => withCuts.has(file))).entries()) {
    const family = new Family(members, `${index} ${members[0]?.header.createdAt}`, tuning)
    for (const [child, told] of groupBy(noticesIn(members), ({ about }) => about))
      await family.settle(
        child,
        told.flatMap(({ notice }) => (notice.child === child.header.id ? notice : [])),
      )
    for (const member of members) {
      const { options, path } = family.newLog(member)
      const content = (write: Write): Promise<void> => new Rewrite(family, member).writeTo(write)
      logs.push({ session: options.id, from: member.header.id, file: path, content })
    }
  }
  return logs
}

/** Only ids long enough not to occur by chance are replaced in text. */
const SHORTEST_ID = 8

class Family {
  /** By log and line: how and when the child now settles, where its parent was told of a limit. */
  readonly settlements = new Map<string, Pick<Settlement, 'status' | 'summary'> & { time: number }>()
  readonly renamed: (text: string) => string
  /** By member, and by id for the first that has it. */
  private readonly places = new Map<Member | string, number>()

  constructor(
    members: readonly Member[],
    private readonly salt: string,
    private readonly tuning: Tuning,
  ) {
    for (const [place, member] of [...members.entries()].reverse())
      this.places.set(member, place).set(member.header.id, place)
    const ids = members.map(({ header }) => header.id).filter((id) => id.length >= SHORTEST_ID)
    this.renamed = replacer(ids, (id) => this.idOf(id))
  }

  simulate(recording: Recording): Promise<Simulation> {
    return runStandIn(recording, { policy: 'corrected', escalate: false, tuning: this.tuning })
  }

  /** `notices` are about `child`, one for each of its turns that ended on the limit. */
  async settle(child: Member, notices: readonly ParentNotice[]): Promise<void> {
    if (notices.length === 0) return
    const places = new Map<number, string>()
    let delayMs = 0
    await eachRecording(child, undefined, async (recording) => {
      if (!('cut' in recording)) return
      const { turn, cut } = recording
      const simulation = await this.simulate(recording)
      delayMs += addedMs(simulation)
      const notice = turn.ending === 'max-tokens' ? notices[places.size] : undefined
      if (notice && !places.has(turn.line)) places.set(turn.line, `${notice.file}:${notice.line}`)
      const { status, summary } = simulation.result.settlement
      const time = (cut.endedAt ?? 0) + delayMs + SETTLING_MS
      // The turn's last cut has the last word.
      if (places.has(turn.line)) this.settlements.set(places.get(turn.line)!, { status, summary, time })
    })
  }

  newLog(member: Member): SessionBuilder {
    const { header, label } = member
    let draws = 0
    const log = new SessionBuilder({
      id: this.idOf(header.id, member),
      createdAt: header.createdAt ?? 0,
      cwd: header.cwd ?? undefined,
      parent: header.parent === null ? undefined : this.idOf(header.parent, member.parent),
      label: header.origin === 'subagent' ? (label ?? '') : undefined,
      simulated: true,
      random: (): number => (++draws * GOLDEN_RATIO) % 1,
    })
    if (header.origin !== 'subagent' && label !== null) log.event('session/title', { title: label })
    return log
  }

  /** Ids can repeat within a family of test logs, so a member's place in it goes into its new one. */
  idOf(id: string, member?: Member | null): string {
    return uuidOf(`simulated ${this.salt} ${id} ${this.places.get(member ?? id)}`)
  }
}

/** One member's new log. */
class Rewrite {
  private readonly log: SessionBuilder
  /** What the engine's steps have added to the session's times. */
  private delayMs = 0
  private outcome: string | null = null
  private cwd: string | null
  /** The recorded turn's latest attempt was a cut, which is then what ended it, whatever the harness called that. */
  private endsOnCut = false

  constructor(
    private readonly family: Family,
    private readonly member: Member,
  ) {
    this.log = family.newLog(member)
    this.cwd = member.header.cwd
  }

  async writeTo(write: Write): Promise<void> {
    const { log, member } = this
    const addAll = async (entries: readonly Entry[]): Promise<void> => {
      for (const entry of entries) {
        await this.add(entry)
        const batches = log.takeBatches()
        if (batches.length > 0) await write(await compressBatches(batches))
      }
    }
    const { transcript } = await reread(member, () => {
      const own = new Transcript(member)
      return { ...allOf({ transcript: own }), drained: (): Promise<void> => addAll(own.take()) }
    })
    await addAll(transcript.take(true))
    await write(await compressBatches(log.takeBatches(true)))
  }

  private async add(entry: Entry): Promise<void> {
    const { log, outcome } = this
    log.wait(Math.max(0, (entry.time ?? 0) + this.delayMs - log.now))
    if (entry.type === 'attempt') {
      log.route({ model: entry.model ?? undefined, ...entry.limits })
      this.endsOnCut = entry.recording !== undefined
      if (entry.cwd !== this.cwd) log.event('working-directory/change', { cwd: (this.cwd = entry.cwd) })
    }
    if (entry.type === 'attempt' && entry.recording) {
      const simulation = await this.family.simulate(entry.recording)
      addSteps(log, simulation, entry.closesTurn)
      this.delayMs += addedMs(simulation)
      if (outcome === null || outcome === 'completed') this.outcome = simulation.result.outcome
    } else if (entry.type === 'turn-end') {
      const { ending } = entry
      const isReplaced = ending === 'max-tokens' || ending === 'completed' || (ending === 'error' && this.endsOnCut)
      log.endTurn(isReplaced ? (outcome ?? ending) : ending)
      this.outcome = null
    } else this.copy(entry)
  }

  private copy(entry: Exclude<Entry, { type: 'turn-end' }>): void {
    const { log, family } = this
    const { file } = this.member
    if (entry.type === 'turn-start') log.startTurn()
    else if (entry.type === 'input') log.input(family.renamed(entry.text), { kind: entry.source })
    else if (entry.type === 'settlement') {
      const senderSessionId = family.idOf(entry.childId)
      const settled = family.settlements.get(`${file}:${entry.line}`)
      const summary = settled ? `Background subagent ${senderSessionId} ${settled.summary}` : family.renamed(entry.text)
      log
        .wait(Math.max(0, (settled?.time ?? 0) - log.now))
        .input(summary, { kind: 'subagent-settled', form: 'notice', summary, senderSessionId })
    } else {
      const calls = entry.script.calls?.map((call, index): ScriptedCall => {
        const settled = family.settlements.get(`${file}:${entry.resultLines[index]}`)
        if (settled)
          return {
            ...call,
            result: `The subagent ${settled.summary}`,
            failed: settled.status !== 'completed',
            runMs: Math.max(0, settled.time - log.now),
          }
        return { ...call, result: call.result && family.renamed(call.result) }
      })
      log.respond({ ...entry.script, calls })
    }
  }
}

/** The stand-in's closing word is left out where the recording goes on by itself. */
function addSteps(log: SessionBuilder, { ports, result }: Simulation, closesTurn: boolean): void {
  const starts = result.trace.flatMap(({ type }, index) => (type === 'request' ? index : []))
  for (const [step, played] of ports.played.entries()) {
    if (!closesTurn && step > 0 && played.reply.text === CLOSING_TEXT) return
    const calls: Partial<ScriptedCall>[] = []
    const notices: string[] = []
    for (const event of result.trace.slice(starts[step], starts[step + 1])) {
      const last = calls.at(-1)
      if (event.type === 'call') {
        const dispatched = ports.dispatched.find(({ id }) => id === event.id)?.arguments ?? null
        calls.push({ dispatched, failed: event.failed })
      } else if (event.type === 'notice' && last?.dispatched === null && !last.result) last.result = event.text
      else if (event.type === 'notice') notices.push(event.text)
    }
    log.respond({ ...scriptOf(played, calls), finish: played.finish })
    for (const text of notices) log.input(text, ENGINE_SOURCE)
  }
}
