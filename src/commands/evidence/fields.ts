// Sessions and findings as evidence holds them. Each field is named here, so a field that the census gains stays out.
import type { Census, SessionReport } from '../../census/census.js'
import { isCut } from '../../census/cost.js'
import type { Member } from '../../census/member.js'
import { resolvedPath } from '../../census/paths.js'
import type { CallFinding } from '../../session/finding.js'
import { isoTime } from '../../session/time.js'
import { hidden, projectPath, publicLabel, publicModel, publicName } from '../sharing/allowlist.js'
import { ENDINGS } from '../sharing/vocabulary.js'
import { repliesOf, type EvidenceDetail } from './collector.js'
import type { EvidenceCall, EvidenceFinding, EvidenceSession } from './schema.js'

const LONGEST_HIDDEN = 16

export const shownName = (name: string): string => publicName(name) ?? hidden(name.slice(0, LONGEST_HIDDEN))

export const shownModel = (name: string): string =>
  publicModel(name)?.replace(/^\*+/, '') || hidden(name.slice(0, LONGEST_HIDDEN))

export const shownEnding = (ending: string): string => (ENDINGS.has(ending) ? ending : 'other')

/** `cwd` is where the call was made, and `project` where its session began. */
export function shownPath(
  spelled: string | null,
  cwd: string | null,
  project: string | null,
): Pick<EvidenceCall, 'path' | 'outsideProject'> {
  const path = spelled === null ? null : projectPath(cwd === project ? spelled : resolvedPath(spelled, cwd), project)
  return { path, outsideProject: spelled !== null && path === null }
}

export const orNull = <Value>(value: string | null | undefined, show: (text: string) => Value): Value | null =>
  value === null || value === undefined ? null : show(value)

export async function shownLabel({ header, subagentLabel, parent }: Member): Promise<string | null> {
  const label = subagentLabel ?? parent?.children.get(header.id)
  return orNull(label, (text) => publicLabel(text.slice(0, 1000), header.cwd))
}

export async function sessionOf(member: Member<EvidenceDetail>, report: SessionReport): Promise<EvidenceSession> {
  const { origin, simulated, createdAt, lastEventAt, damaged, responses, outputTokens } = report
  return {
    id: shownName(report.id),
    parent: orNull(report.parent, shownName),
    origin,
    label: await shownLabel(member),
    simulated,
    models: report.models.map(shownModel),
    createdAt,
    lastEventAt,
    outcome: shownEnding(report.outcome),
    damaged,
    responses,
    outputTokens,
    missingRelatives: report.missingRelatives.map(shownName),
  }
}

function callOf(call: CallFinding, cwd: string | null, project: string | null): EvidenceCall {
  const { argumentChars, streamedChars, complete, executed, succeeded, delivery, laterCall, recoveredChars } = call
  return {
    id: shownName(call.id),
    name: shownName(call.name),
    ...shownPath(call.path, cwd, project),
    argumentChars,
    streamedChars,
    complete,
    executed,
    succeeded,
    delivery,
    laterCall: laterCall && {
      session: shownName(laterCall.session),
      tool: shownName(laterCall.tool),
      line: laterCall.line,
    },
    recoveredChars,
    shrunk: call.shrunk,
  }
}

const placeOf = (file: string | null, line: number | null): string => `${line} ${file}`

/** Gives a function from a member to its findings, in their order. */
export function findingsIn({ notices, incidents }: Census): (member: Member<EvidenceDetail>) => EvidenceFinding[] {
  const told = new Map(notices.map(({ cutFile, cutLine, said }) => [placeOf(cutFile, cutLine), said]))
  const earlier = new Map(
    incidents.flatMap(({ cuts }) => cuts.map((cut) => [placeOf(cut.file, cut.line), cut.redispatchOf])),
  )
  return ({ header, findings, detail }) => {
    const turnEnds = new Map(detail.setbacks.all.map(({ finding, turnEnd }) => [finding, turnEnd?.time]))
    const replies = repliesOf(detail)
    return findings.map((finding) => {
      const { line, turn, step, attempt, kind, inferredFrom, time, cap, contextWindow, promptTokens } = finding
      const { outputTokens, reasoningTokens, endedIn, endedTurn, turnMs, failure } = finding
      const endedAt = turnMs === null ? null : (turnEnds.get(finding) ?? null)
      const knowsShare = promptTokens !== null && contextWindow !== null && !inferredFrom.includes('window-disproved')
      const place = placeOf(finding.file, line)
      return {
        session: shownName(header.id),
        line,
        turn,
        step,
        attempt,
        kind,
        cut: isCut(finding),
        inferredFrom,
        time,
        model: orNull(finding.model, shownModel),
        cap,
        contextWindow,
        promptTokens,
        windowPercent: knowsShare ? Math.round((promptTokens / contextWindow) * 1000) / 10 : null,
        outputTokens,
        reasoningTokens,
        argumentTokens: outputTokens === null || reasoningTokens === null ? null : outputTokens - reasoningTokens,
        textChars: replies.get(finding)?.text.length ?? null,
        endedIn,
        silenceMs: finding.silence?.ms ?? null,
        errorCode: orNull(failure?.code, shownName),
        errorStatus: failure?.status ?? null,
        endedTurn,
        turnStartedAt: isoTime(endedAt === null || turnMs === null ? null : endedAt - turnMs),
        turnEndedAt: isoTime(endedAt),
        turnSeconds: turnMs === null ? null : Math.round(turnMs / 1000),
        parentWasTold: told.get(place) ?? null,
        redispatchOf: orNull(earlier.get(place), shownName),
        calls: finding.calls.map((call) => callOf(call, finding.cwd, header.cwd)),
      }
    })
  }
}
