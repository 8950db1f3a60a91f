// Sessions, findings and losses as evidence holds them. Each field is named here, so one that the census gains stays out.
import type { Census, SessionReport } from '../../census/census.js'
import { isCut } from '../../census/cost.js'
import type { Member } from '../../census/member.js'
import type { CallFinding } from '../../session/finding.js'
import { isoTime } from '../../session/time.js'
import { USUAL_TOOLS } from '../../session/tools.js'
import type { EvidenceDetail } from './collector.js'
import { presetOf, scenarioOf } from './scenario.js'
import type { EvidenceCall, EvidenceFinding, EvidenceLoss, EvidenceSession } from './schema.js'
import { shownEnding, type Shown } from './shown.js'

export async function sessionOf(
  member: Member<EvidenceDetail>,
  report: SessionReport,
  shown: Shown,
): Promise<EvidenceSession> {
  const { origin, simulated, createdAt, lastEventAt, damaged, responses, outputTokens } = report
  return {
    id: shown.name('session', report.id),
    parent: shown.name('session', report.parent),
    origin,
    label: await shown.label(member),
    simulated,
    models: report.models.map((model) => shown.name('model', model)),
    createdAt,
    lastEventAt,
    outcome: shownEnding(report.outcome),
    damaged,
    responses,
    outputTokens,
    missingRelatives: report.missingRelatives.map((id) => shown.name('session', id)),
  }
}

function callOf(call: CallFinding, cwd: string | null, project: string | null, shown: Shown): EvidenceCall {
  const { argumentChars, streamedChars, complete, executed, succeeded, delivery, laterCall, recoveredChars } = call
  return {
    id: shown.name('call', call.id),
    name: shown.name('tool', call.name),
    ...shown.path(call.path, cwd, project),
    argumentChars,
    streamedChars,
    complete,
    executed,
    succeeded,
    delivery,
    laterCall: laterCall && {
      session: shown.name('session', laterCall.session),
      tool: shown.name('tool', laterCall.tool),
      line: laterCall.line,
    },
    recoveredChars,
    shrunk: call.shrunk,
  }
}

const placeOf = (file: string | null, line: number | null): string => `${line} ${file}`

/** Gives a function from a member to its findings, in their order. */
export function findingsIn(
  { notices, incidents }: Census,
  shown: Shown,
): (member: Member<EvidenceDetail>) => EvidenceFinding[] {
  const told = new Map(notices.map(({ cutFile, cutLine, said }) => [placeOf(cutFile, cutLine), said]))
  const earlier = new Map(
    incidents.flatMap(({ cuts }) => cuts.map((cut) => [placeOf(cut.file, cut.line), cut.redispatchOf])),
  )
  return ({ header, findings, detail }) => {
    const turnEnds = new Map(detail.setbacks.all.map(({ finding, turnEnd }) => [finding, turnEnd?.time]))
    return findings.map((finding) => {
      const { line, turn, step, attempt, kind, inferredFrom, time, cap, contextWindow, promptTokens } = finding
      const { outputTokens, reasoningTokens, endedIn, endedTurn, turnMs, failure } = finding
      const endedAt = turnMs === null ? null : (turnEnds.get(finding) ?? null)
      const knowsShare = promptTokens !== null && contextWindow !== null && !inferredFrom.includes('window-disproved')
      const place = placeOf(finding.file, line)
      return {
        session: shown.name('session', header.id),
        line,
        turn,
        step,
        attempt,
        kind,
        cut: isCut(finding),
        inferredFrom,
        time,
        model: shown.name('model', finding.model),
        cap,
        contextWindow,
        promptTokens,
        windowPercent: knowsShare ? Math.round((promptTokens / contextWindow) * 1000) / 10 : null,
        outputTokens,
        reasoningTokens,
        argumentTokens: outputTokens === null || reasoningTokens === null ? null : outputTokens - reasoningTokens,
        textChars: detail.figures.textChars.get(finding) ?? null,
        endedIn,
        silenceMs: finding.silence?.ms ?? null,
        errorCode: shown.name('code', failure?.code),
        errorStatus: failure?.status ?? null,
        endedTurn,
        turnStartedAt: isoTime(endedAt === null || turnMs === null ? null : endedAt - turnMs),
        turnEndedAt: isoTime(endedAt),
        turnSeconds: turnMs === null ? null : Math.round(turnMs / 1000),
        parentWasTold: told.get(place) ?? null,
        redispatchOf: shown.name('session', earlier.get(place)),
        calls: finding.calls.map((call) => callOf(call, finding.cwd, header.cwd, shown)),
        scenario: scenarioOf(finding, detail.figures.tools ?? USUAL_TOOLS),
        preset: presetOf(finding.harness, detail.figures.providers.get(finding) ?? null),
      }
    })
  }
}

export function lossesIn({ losses }: Census, members: readonly Member[], shown: Shown): EvidenceLoss[] {
  const projects = new Map(members.map(({ file, header }) => [`${header.id} ${file}`, header.cwd]))
  return losses.map(({ kind, path, cwd, otherFiles, tool, delivery, chars, best, attempts }) => ({
    kind,
    ...shown.path(path, cwd, projects.get(`${attempts[best]!.session} ${attempts[best]!.file}`) ?? null),
    otherFiles,
    tool: shown.name('tool', tool),
    delivery,
    chars,
    attempts: attempts.map(({ session, line, turn, step, attempt, cause }) => ({
      session: shown.name('session', session),
      line,
      turn,
      step,
      attempt,
      cause,
    })),
  }))
}
