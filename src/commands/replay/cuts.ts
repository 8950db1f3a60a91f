// Replays one cut, or backtests one whole response.
import { droppedCalls, sumKnown } from '../../census/cost.js'
import type { Policy } from '../../engine/policy.js'
import { isTextCut } from '../../engine/response.js'
import type { CallFinding } from '../../session/finding.js'
import { sumOf } from '../../session/group.js'
import { sentChars, type Call } from '../../session/reply.js'
import { CLOSING_TEXT, CooperativePorts } from './cooperative-ports.js'
import { engineFigures, play, policyOf, type PlayedTurn, type Setup } from './play.js'
import { RecordedPorts } from './recorded-ports.js'
import type { RecordedResponse, Recording } from './recording.js'
import type { Figures, Replayed } from './report.js'
import { workOf, type Work } from './work.js'

const isOwed = (call: CallFinding): boolean => call.delivery !== null

export const argumentChars = (calls: readonly Call[]): number => sumOf(calls, sentChars)

/** The cut was of text, and a later response of the turn gave an answer that ended by itself. */
export const isTextFinished = ([cut, ...sequel]: readonly RecordedResponse[]): boolean =>
  isTextCut(cut!) && sequel.some(({ finish, reply }) => finish === 'stop' && reply.text.trim() !== '')

/** The figures of the recorded responses that were `played`, starting with the cut and reaching up to `lastLine`. */
export function recordedFigures(recording: Recording, played: readonly RecordedResponse[], lastLine: number): Figures {
  const { finding, cut, turn } = recording
  const costs = {
    requests: played.length,
    outputTokens: sumKnown(played.map(({ usage }) => usage?.outputTokens ?? null)),
    discardedTokens: finding && droppedCalls(finding).length > 0 ? (cut.usage?.outputTokens ?? null) : 0,
    durationMs: sumKnown(played.map(({ durationMs }) => durationMs)),
  }
  if (!finding) {
    const deliverables = cut.reply.calls.length + Number(cut.reply.text !== '')
    return { outcome: 'completed', deliverables, delivered: deliverables, ...costs }
  }
  const owed = finding.calls.filter(isOwed)
  const inTurn = owed.filter(
    ({ delivery, laterCall }) =>
      delivery === 'recovered' && laterCall?.file === finding.file && laterCall.line <= lastLine,
  )
  return {
    outcome: turn.ending,
    deliverables: owed.length + Number(isTextCut(cut)),
    delivered: inTurn.length + Number(isTextFinished(played)),
    ...costs,
  }
}

export async function replayCut(recording: Recording, setup: Setup): Promise<Replayed> {
  const policy = policyOf(setup)
  // A policy that tells the model nothing gets the model's recorded reaction. Any other needs a stand-in.
  if (policy.onCut !== 'drop' || !isAsRecorded(recording, setup)) return simulate(recording, setup, policy)
  const ports = new RecordedPorts(recording)
  const result = await play(recording, recording.cut, setup, policy, ports, () => ports.exhausted)
  const { calls } = recording.cut.reply
  // Where the adapter repaired a cut call, the tool ran on half of it.
  const repairedCalls = calls
    .filter(({ id, complete }) => !complete && recording.cut.succeeded.get(id))
    .map(({ id }) => id)
  const executedCalls = ports.ranFromCut.filter((id) => !repairedCalls.includes(id))
  const discardedArguments = recording.cut.failure ? calls : result.discardedArguments
  const reach = ports.exhausted ? recording.turn.line : (ports.played.at(-1)?.lastLine ?? 0)
  const figures = recordedFigures(recording, ports.played, reach)
  return {
    ...engineFigures(result, setup),
    ...figures,
    outcome: ports.exhausted ? figures.outcome : result.outcome,
    ...callFigures(recording, calls, { ...result, executedCalls, repairedCalls, discardedArguments }),
  }
}

const isAsRecorded = ({ finding, limits }: Recording, { tuning }: Setup): boolean =>
  finding !== null && (tuning.cap ?? limits.cap) === limits.cap

/** `sent` is the calls of the first response that was played. */
function callFigures(
  { finding, cut }: Recording,
  sent: readonly Call[],
  result: Pick<PlayedTurn, 'executedCalls' | 'repairedCalls' | 'reportedCalls'> & {
    discardedArguments: { id: string }[]
  },
): Partial<Replayed> {
  const idsIn = (ids: readonly string[]): string[] =>
    cut.reply.calls.flatMap(({ id }, index) => (ids.includes(id) ? (finding?.calls[index]?.id ?? id) : []))
  const isDiscarded = ({ id }: Call): boolean => result.discardedArguments.some((one) => one.id === id)
  return {
    executedCalls: idsIn(result.executedCalls),
    repairedCalls: idsIn(result.repairedCalls),
    reportedCalls: idsIn(result.reportedCalls),
    argumentChars: argumentChars(sent),
    discardedArgumentChars: argumentChars(sent.filter(isDiscarded)),
  }
}

export interface Simulation {
  works: Work[]
  ports: CooperativePorts
  result: PlayedTurn
}

export async function runStandIn(recording: Recording, setup: Setup, works?: Work[]): Promise<Simulation> {
  works ??= workOf(recording, setup.tuning.size)
  const ports = new CooperativePorts(recording, works, isAsRecorded(recording, setup))
  return { works, ports, result: await play(recording, recording.cut, setup, policyOf(setup), ports) }
}

async function simulate(recording: Recording, setup: Setup, policy: Policy): Promise<Replayed> {
  const { finding, cut } = recording
  const { works, ports, result } = await runStandIn(recording, setup)
  const callOf = (work: Work): CallFinding | undefined =>
    finding?.calls[cut.reply.calls.findIndex(({ id }) => id === work.callId)]
  const owed = works.filter((work) => !finding || (work.kind === 'text' ? work.whole === null : isOwed(callOf(work)!)))
  const delivered = ports.delivered.filter(
    (work) => owed.includes(work) && (finding || work.kind !== 'text' || answerOf(result, ports) === work.whole),
  )
  const unfinished = works.filter(({ whole }) => whole === null)
  const assumed = unfinished.find(({ basis }) => basis === 'assumed')
  const isBounded =
    assumed && assumed.kind !== 'call' && policy.onCut === 'recover' && setup.tuning.findLargest !== false
  const miss = result.outcome === 'completed' ? 'silent' : 'reported'
  return {
    ...engineFigures(result, setup),
    deliverables: owed.length,
    delivered: delivered.length,
    ...(cut.durationMs === null && { durationMs: null }),
    ...callFigures(recording, ports.played[0]?.reply.calls ?? [], result),
    basis: assumed ? 'assumed' : unfinished.some(({ basis }) => basis === 'witnessed') ? 'witnessed' : 'recorded',
    estimated: cut.usage === null || ports.played.some((one) => one !== cut && one.usage?.outputTokens !== 0),
    work: unfinished.map(({ kind, tool, path, streamed, size, basis }) => {
      return { kind, tool: tool || null, path, streamedChars: streamed.length, sizeChars: size, basis }
    }),
    largestDeliverableChars: isBounded ? await largest(recording, setup, works, assumed) : null,
    match: finding ? null : delivered.length === owed.length ? 'identical' : miss,
  }
}

/** The text as the user would have got it, less the stand-in's closing word. */
function answerOf({ messages, text }: PlayedTurn, { played }: CooperativePorts): string {
  const texts = messages.flatMap((message) => (message.role === 'assistant' ? message.text : []))
  if (texts.length === 1) return text
  return (played.at(-1)?.reply.text === CLOSING_TEXT ? texts.slice(0, -1) : texts).join('')
}

/** Runs the engine on work that never ends, to see how far it gets before a bound stops it. */
async function largest(recording: Recording, setup: Setup, works: readonly Work[], endless: Work): Promise<number> {
  const grown = works.map((work) => (work === endless ? { ...work, size: Infinity } : work))
  return (await runStandIn(recording, setup, grown)).ports.landableChars
}
