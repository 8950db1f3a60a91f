// The text of each call that streamed and came to nothing.
import { hash } from 'node:crypto'
import { censusOf } from '../../census/census.js'
import type { Collector } from '../../census/collector.js'
import { contentOf, type Content, type SalvageForm } from '../../census/content.js'
import { judgeCalls } from '../../census/findings.js'
import { load, type LoadOptions } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import { isUnlogged } from '../../diagnoses/cut-unlogged.js'
import { pieceChars } from '../../engine/budget.js'
import { harnessNamed } from '../../harnesses/index.js'
import { isCutKind } from '../../session/cut.js'
import type { CallFinding, Finding, FindingKind } from '../../session/finding.js'
import { groupBy } from '../../session/group.js'
import { streamedToEnd } from '../../session/reply.js'
import type { Attempt, Locator, Problem, SessionHeader } from '../../session/session.js'
import { cutPointOf, type CutPoint } from '../cut-point.js'
import { promptName, sessionFolder, textName } from './names.js'

interface StoppedCall extends Pick<CallFinding, 'complete' | 'path' | 'delivery' | 'shrunk'> {
  session: string
  harness: SessionHeader['harness']
  simulated: boolean
  callId: string
  tool: string
  /** What a relative `path` is relative to. */
  cwd: string | null
  /** What ended the attempt. */
  cause: FindingKind
  /** The log does not state that cause. */
  causeInferred: boolean
  /** The harness ran it to success on arguments that an adapter had closed, so the target may hold this part. */
  ranRepaired: boolean
  at: Locator
}

export interface SalvagedFile extends StoppedCall, Content {
  /** Relative to the output folder. */
  file: string
  /** The prompt for resuming, in the same folder; null when the call was recovered. */
  prompt: string | null
  chars: number
  /** Of the text in UTF-8, as is `sha256`. */
  bytes: number
  sha256: string
  /** Null when the text is whole. */
  stoppedAt: CutPoint | null
  /** A size of call that fits the limit that cut this one; null when no limit did. */
  pieceChars: number | null
}

export interface Salvage {
  schema: 'cutoff.salvage/1'
  files: SalvagedFile[]
  /** Calls of which the log holds no text. */
  empty: StoppedCall[]
  /** Cuts that may have held a call of which the log has no trace. */
  unloggedCuts: number
  problems: Problem[]
}

interface Kept {
  finding: Finding
  /** The call's place in the finding. */
  index: number
  content: Content | null
  pieceChars: number | null
}

class TextCollector implements Collector {
  readonly kept: Kept[] = []

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (!finding?.calls.length) return
    const isCut = isCutKind(finding.kind)
    const wasStopped = isCut || !streamedToEnd(attempt.finish)
    const calls = judgeCalls(attempt)
    const limit = finding.kind === 'server-cap' ? finding.outputTokens : (finding.cap ?? finding.outputTokens)
    const measured = calls.some(({ call }) => call.abridged)
      ? undefined
      : { reply: attempt.reply(), usage: attempt.usage }
    const piece = isCut && limit ? pieceChars(limit, measured) : null
    for (const [index, judged] of calls.entries()) {
      const { action, finding: call } = judged
      if (action.kind === 'note' || (call.succeeded ? call.complete : !wasStopped)) continue
      this.kept.push({ finding, index, content: contentOf(judged), pieceChars: piece })
    }
  }
}

const SUFFIXES: Record<SalvageForm, string> = {
  file: '',
  edit: '.edit.txt',
  command: '.txt',
  text: '.txt',
  arguments: '.arguments.json',
}

/** Each with its call, whose delivery is settled by now. */
function keptBy({ detail, drops }: Member<TextCollector>): (Kept & { call: CallFinding })[] {
  const byFinding = groupBy(drops, ({ finding }) => finding)
  return detail.kept.map((kept) => {
    const drop = byFinding.get(kept.finding)?.find(({ index }) => index === kept.index)
    return { ...kept, call: drop?.call ?? kept.finding.calls[kept.index]! }
  })
}

function stoppedCall({ header }: Member, { finding, call }: Kept & { call: CallFinding }): StoppedCall {
  const { file, line, turn, step, attempt } = finding
  return {
    session: header.id,
    harness: header.harness,
    simulated: header.simulated,
    callId: call.id,
    tool: call.name,
    complete: call.complete,
    path: call.path,
    cwd: finding.cwd,
    cause: finding.kind,
    causeInferred: finding.inferredFrom.length > 0,
    delivery: call.delivery,
    shrunk: call.shrunk,
    ranRepaired: call.succeeded,
    at: { file, line, turn, step, attempt },
  }
}

function filesOf(member: Member<TextCollector>, folders: Set<string>): SalvagedFile[] {
  const saved = keptBy(member).flatMap((kept) => (kept.content ? [{ ...kept, content: kept.content }] : []))
  const folder = saved.length > 0 ? sessionFolder(member.header.id, folders) : ''
  return saved.map((kept, index) => {
    const { call, content } = kept
    const { form, text } = content
    return {
      ...stoppedCall(member, kept),
      file: textName(folder, index + 1, call.path ?? call.name, SUFFIXES[form], !call.complete),
      prompt: call.delivery === 'recovered' ? null : promptName(folder, index + 1),
      chars: text.length,
      bytes: Buffer.byteLength(text),
      sha256: hash('sha256', text),
      stoppedAt: content.wholeText ? null : cutPointOf(text, content.argument, call.path),
      pieceChars: kept.pieceChars,
      ...content,
    }
  })
}

const showsNoText = (finding: Finding): boolean =>
  isUnlogged(finding) ||
  (isCutKind(finding.kind) && finding.calls.length === 0 && !harnessNamed(finding.harness)?.logsCutText)

/** Gives the text of each dropped or cut call under `paths`, and a safe name for it. It writes nothing. */
export async function salvage(paths: readonly string[] = [], options: LoadOptions = {}): Promise<Salvage> {
  const loaded = await load(paths, options, {
    newCollector: () => new TextCollector(),
    needsLog: ({ findings }) => findings.some(({ calls }) => calls.length > 0),
  })
  // The census follows up only the calls of cuts, but a retry may just as well have redone any other.
  const { problems } = await censusOf(loaded, () => true)
  const { selected } = loaded
  const folders = new Set<string>()
  return {
    schema: 'cutoff.salvage/1',
    files: selected.flatMap((member) => filesOf(member, folders)),
    empty: selected.flatMap((member) =>
      keptBy(member)
        .filter(({ content }) => !content)
        .map((kept) => stoppedCall(member, kept)),
    ),
    unloggedCuts: selected.flatMap(({ findings }) => findings.filter(showsNoText)).length,
    problems,
  }
}
