// Writes the corrected run as DSH logs: each family with a cut as it was recorded, with the engine's steps in place
// of each cut. The logs have new ids and are marked as simulated.
import { hash } from 'node:crypto'
import { familiesOf } from '../../census/family.js'
import type { Loaded } from '../../census/load.js'
import { reread, type Member } from '../../census/member.js'
import { noticesOf } from '../../census/notices.js'
import type { Settlement } from '../../engine/settlement.js'
import { SessionBuilder } from '../../harnesses/dsh/builder.js'
import type { ScriptedCall } from '../../harnesses/dsh/script.js'
import { CLOSING_TEXT } from './cooperative-ports.js'
import { runStandIn, type Simulation } from './cuts.js'
import type { Tuning } from './play.js'
import { Recorder } from './recording.js'
import { Transcript, scriptOf, type Entry } from './transcript.js'

export interface EmittedLog {
  /** The new id. */
  session: string
  /** The id of the session that it replays. */
  from: string
  /** Relative to the output folder. */
  file: string
  content: Buffer
}

type Recorded = Member<{ recorder: Recorder }>

const ENGINE_SOURCE = { kind: 'plugin', plugin: 'agent-cutoff' }
const SETTLING_MS = 1000
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2

const addedMs = ({ result, ports }: Simulation): number => result.durationMs - (ports.played[0]?.durationMs ?? 0)

const uuidOf = (seed: string): string =>
  hash('sha256', seed).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')

export async function emitLogs({ selected }: Loaded<{ recorder: Recorder }>, tuning: Tuning): Promise<EmittedLog[]> {
  const logs: EmittedLog[] = []
  const families = familiesOf(selected.filter(({ detail }) => detail.recorder.recordings.length > 0))
  for (const [index, members] of families.entries()) {
    const family = new Family(members, `${index} ${members[0]?.header.createdAt}`)
    for (const member of members) await family.simulate(member, tuning)
    for (const member of members) {
      const log = await family.rewrite(member)
      logs.push({ session: log.options.id, from: member.header.id, file: log.path, content: await log.compressed() })
    }
  }
  return logs
}

class Family {
  /** For each session, by the line of each cut. */
  private readonly simulations = new Map<Recorded, Map<number, Simulation>>()
  /** By log and line: how and when the child now settles, where its parent was told of a limit. */
  private readonly settlements = new Map<string, Settlement & { time: number }>()

  constructor(
    private readonly members: readonly Recorded[],
    private readonly salt: string,
  ) {}

  async simulate(member: Recorded, tuning: Tuning): Promise<void> {
    const simulations = new Map<number, Simulation>()
    this.simulations.set(member, simulations)
    const notices = noticesOf([member]).filter(({ child }) => child === member.header.id)
    const { recordings } = member.detail.recorder
    let delayMs = 0
    for (const recording of recordings) {
      const simulation = await runStandIn(recording, { policy: 'corrected', escalate: false, tuning })
      simulations.set(recording.at.line, simulation)
      delayMs += addedMs(simulation)
      const time = (recording.cut.endedAt ?? 0) + delayMs + SETTLING_MS
      const isLastOfTurn = recordings.findLast(({ turn }) => turn === recording.turn) === recording
      const notice = isLastOfTurn && recording.turn.ending === 'max-tokens' ? notices.shift() : undefined
      if (notice) this.settlements.set(`${notice.file}:${notice.line}`, { ...simulation.result.settlement, time })
    }
  }

  async rewrite(member: Recorded): Promise<SessionBuilder> {
    const { header, file, label } = member
    const { entries } = await reread(member, () => new Transcript())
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
    /** What the engine's steps have added to the session's times. */
    let delayMs = 0
    let outcome: string | null = null
    let { cwd } = header
    /** The recorded turn's latest attempt was a cut, which is then what ended it, whatever the harness called that. */
    let endsOnCut = false
    for (const [index, entry] of entries.entries()) {
      log.wait(Math.max(0, (entry.time ?? 0) + delayMs - log.now))
      const simulation = entry.type === 'attempt' && this.simulations.get(member)?.get(entry.line)
      if (entry.type === 'attempt') log.route({ model: entry.model ?? undefined, ...entry.limits })
      if (entry.type === 'attempt') endsOnCut = Boolean(simulation)
      if (entry.type === 'attempt' && entry.cwd !== cwd)
        log.event('working-directory/change', { cwd: (cwd = entry.cwd) })
      if (simulation) {
        const next = entries.find(({ type }, at) => at > index && (type === 'attempt' || type === 'turn-end'))
        addSteps(log, simulation, next?.type === 'turn-end')
        delayMs += addedMs(simulation)
        if (outcome === null || outcome === 'completed') outcome = simulation.result.outcome
      } else if (entry.type === 'turn-end') {
        const { ending } = entry
        const isReplaced = ending === 'max-tokens' || ending === 'completed' || (ending === 'error' && endsOnCut)
        log.endTurn(isReplaced ? (outcome ?? ending) : ending)
        outcome = null
      } else this.copy(log, entry, file)
    }
    return log
  }

  private copy(log: SessionBuilder, entry: Exclude<Entry, { type: 'turn-end' }>, file: string): void {
    if (entry.type === 'turn-start') log.startTurn()
    else if (entry.type === 'input') log.input(this.renamed(entry.text), { kind: entry.source })
    else if (entry.type === 'settlement') {
      const senderSessionId = this.idOf(entry.childId)
      const settled = this.settlements.get(`${file}:${entry.line}`)
      const summary = settled ? `Background subagent ${senderSessionId} ${settled.summary}` : this.renamed(entry.text)
      log
        .wait(Math.max(0, (settled?.time ?? 0) - log.now))
        .input(summary, { kind: 'subagent-settled', form: 'notice', summary, senderSessionId })
    } else {
      const calls = entry.script.calls?.map((call, index): ScriptedCall => {
        const settled = this.settlements.get(`${file}:${entry.resultLines[index]}`)
        if (settled)
          return {
            ...call,
            result: `The subagent ${settled.summary}`,
            failed: settled.status !== 'completed',
            runMs: Math.max(0, settled.time - log.now),
          }
        return { ...call, result: call.result && this.renamed(call.result) }
      })
      log.respond({ ...entry.script, calls })
    }
  }

  /** Ids can repeat within a family of test logs, so a member's place in it goes into its new one. */
  private idOf(id: string, member?: Recorded | null): string {
    const known = member ?? this.members.find(({ header }) => header.id === id)
    return uuidOf(`simulated ${this.salt} ${id} ${known && this.members.indexOf(known)}`)
  }

  /** Only ids long enough not to occur by chance are replaced. */
  private renamed(text: string): string {
    const ids = this.members.map(({ header }) => header.id).filter((id) => id.length >= 8 && text.includes(id))
    return ids.reduce((all, id) => all.replaceAll(id, this.idOf(id)), text)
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
