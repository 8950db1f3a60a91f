// The text of each call that came to nothing and of each cut answer, and which of them to go on from.
import { hash } from 'node:crypto'
import { censusOf } from '../../census/census.js'
import type { Collector } from '../../census/collector.js'
import { contentOf, cutAnswerOf, isCutAnswer, type Content, type SalvageForm } from '../../census/content.js'
import { judgeCalls } from '../../census/findings.js'
import { load, type LoadOptions } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import { isUnlogged } from '../../diagnoses/cut-unlogged.js'
import { repetition } from '../../diagnoses/repetition.js'
import { pieceChars } from '../../engine/budget.js'
import { harnessNamed } from '../../harnesses/index.js'
import { isCutKind } from '../../session/cut.js'
import type { CallFinding, Finding, FindingKind } from '../../session/finding.js'
import { groupBy } from '../../session/group.js'
import { streamedToEnd } from '../../session/reply.js'
import type { Attempt, Input, Locator, Problem, SessionHeader, TurnEnd } from '../../session/session.js'
import { cutPointOf, type CutPoint } from '../cut-point.js'
import { promptName, sessionFolder, textName } from './names.js'
import { assignPrompts, type Saved } from './prompts.js'
import { TaskFollower, type Prompt } from './task.js'

interface StoppedCall extends Pick<CallFinding, 'complete' | 'path' | 'delivery' | 'shrunk'> {
  session: string
  harness: SessionHeader['harness']
  simulated: boolean
  /** Both are null for an answer. */
  callId: string | null
  tool: string | null
  /** What a relative `path` is relative to. */
  cwd: string | null
  /** What ended the attempt. */
  cause: FindingKind
  /** The log does not state that cause. */
  causeInferred: boolean
  /** Most of the response was one piece, over and over. */
  repetitive: boolean
  /** The harness ran it to success on arguments that an adapter had closed, so the target may hold this part. */
  ranRepaired: boolean
  at: Locator
}

export interface SalvagedFile extends StoppedCall, Content {
  /** Relative to the output folder. */
  file: string
  /** The prompt for resuming, in the same folder. Only the best attempt at work that is still missing has one. */
  prompt: string | null
  /** With a prompt: what the agent had been told to do, oldest first. Empty if its log does not hold that. */
  task: string[]
  /** With a prompt: the `file` of each other attempt at that work. For an answer, of the parts that came before it. */
  related: string[]
  chars: number
  /** Of the text in UTF-8, as is `sha256`. */
  bytes: number
  sha256: string
  /** Null when the text is whole. */
  stoppedAt: CutPoint | null
  /** A size of call that fits the limit that cut this one; null when no limit did. */
  pieceChars: number | null
}

export type ListedFile = Omit<SalvagedFile, 'text'>

export interface Salvage<File = SalvagedFile> {
  schema: 'cutoff.salvage/1'
  files: File[]
  /** The `prompt` of each file that has one, in the order of the census's `losses`. */
  prompts: string[]
  /** Calls of which the log holds no text. */
  empty: StoppedCall[]
  /** Cuts that may have held a call of which the log has no trace. */
  unloggedCuts: number
  problems: Problem[]
}

type Measured = Omit<ListedFile, keyof StoppedCall | 'file' | 'prompt' | 'task' | 'related'>

interface Kept {
  finding: Finding
  /** The call's place in the finding; null for an answer. */
  index: number | null
  task: readonly Prompt[]
  /** For an answer: the cut answer that it went on from. */
  follows?: Finding
  content: Measured | null
  text?: string
}

/** How many more characters of text may be held. A run's collectors share it. */
interface Room {
  chars: number
}

const HELD_CHARS = 8 * 2 ** 20

class TextCollector implements Collector {
  readonly kept: Kept[] = []
  private readonly tasks: TaskFollower
  private lastAnswer: Kept | undefined

  constructor(
    { origin }: SessionHeader,
    private readonly room: Room,
  ) {
    this.tasks = new TaskFollower(origin)
  }

  input(text: string, input: Input): void {
    this.tasks.input(text, input)
  }

  turnEnd(end: TurnEnd): void {
    this.tasks.turnEnd(end)
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    const answer = cutAnswerOf(attempt, finding)
    if (answer && finding) return this.answer(answer, finding)
    if (streamedToEnd(attempt.finish)) this.lastAnswer = undefined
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
      const task = attempt.isAside ? [] : this.tasks.taskFor(call.path)
      const content = contentOf(judged)
      this.kept.push({ finding, index, task, ...(content ? this.measured(content, call.path, piece) : { content }) })
    }
  }

  private answer(content: Content, finding: Finding): void {
    const task = this.tasks.taskFor(null)
    const follows = this.lastAnswer?.task[0] === task[0] ? this.lastAnswer?.finding : undefined
    this.kept.push((this.lastAnswer = { finding, index: null, task, follows, ...this.measured(content, null, null) }))
  }

  private measured(
    { text, ...content }: Content,
    path: string | null,
    piece: number | null,
  ): Pick<Kept, 'content' | 'text'> {
    const measured = {
      chars: text.length,
      bytes: Buffer.byteLength(text),
      sha256: hash('sha256', text),
      stoppedAt: content.wholeText ? null : cutPointOf(text, content.argument, path),
      pieceChars: piece,
      // A copy, since a part of a string keeps all of it in memory.
      ...structuredClone(content),
    }
    return { content: measured, text: (this.room.chars -= text.length) >= 0 ? text : undefined }
  }
}

const SUFFIXES: Record<SalvageForm, string> = {
  file: '',
  edit: '.edit.txt',
  command: '.txt',
  text: '.txt',
  arguments: '.arguments.json',
  answer: '.md',
}

interface Settled extends Kept {
  member: Member
  /** Null for an answer. */
  call: CallFinding | null
}

/** Each with its call, whose delivery is settled by now. */
function keptBy(member: Member<TextCollector>): Settled[] {
  const byFinding = groupBy(member.drops, ({ finding }) => finding)
  return member.detail.kept.map((kept) => {
    const drop = byFinding.get(kept.finding)?.find(({ index }) => index === kept.index)
    return { ...kept, member, call: kept.index === null ? null : (drop?.call ?? kept.finding.calls[kept.index]!) }
  })
}

function stoppedCall({ member: { header, cutAnswer }, finding, call }: Settled): StoppedCall {
  const { file, line, turn, step, attempt } = finding
  return {
    session: header.id,
    harness: header.harness,
    simulated: header.simulated,
    callId: call?.id ?? null,
    tool: call?.name ?? null,
    complete: call?.complete ?? false,
    path: call?.path ?? null,
    cwd: finding.cwd,
    cause: finding.kind,
    causeInferred: finding.inferredFrom.length > 0,
    repetitive: finding.diagnoses.includes(repetition.name),
    delivery: call ? call.delivery : cutAnswer?.line === line ? 'partial' : null,
    shrunk: call?.shrunk ?? false,
    ranRepaired: call?.succeeded ?? false,
    at: { file, line, turn, step, attempt },
  }
}

function filesOf(own: readonly Settled[], folders: Set<string>): Saved<ListedFile>[] {
  const folder = sessionFolder(own[0]!.member.header.id, folders)
  return own.map((kept, place) => {
    const [content, stopped] = [kept.content!, stoppedCall(kept)]
    const { form } = content
    const file = {
      ...stopped,
      file: textName(folder, place + 1, stopped.path ?? stopped.tool ?? form, SUFFIXES[form], !stopped.complete),
      prompt: null,
      task: [],
      related: [],
      ...content,
    }
    return { ...kept, file, promptName: promptName(folder, place + 1) }
  })
}

const showsNoText = (finding: Finding): boolean =>
  isUnlogged(finding) ||
  (isCutKind(finding.kind) && finding.calls.length === 0 && !harnessNamed(finding.harness)?.logsCutText)

/** Gives the text of each dropped call and cut answer under `paths`, and a safe name for it. It writes nothing. */
export const salvage = async (paths: readonly string[] = [], options: LoadOptions = {}): Promise<Salvage> => {
  const { listing, saved } = await listSalvage(paths, options, Infinity)
  return { ...listing, files: saved.map(({ file, text }) => ({ ...file, text: text! })) }
}

/** As `salvage`, but without the texts, which `eachText` gives. Only the first `heldChars` of them stay in memory. */
export async function listSalvage(
  paths: readonly string[],
  options: LoadOptions,
  heldChars: number = HELD_CHARS,
): Promise<{ listing: Salvage<ListedFile>; saved: Saved<ListedFile>[]; sessions: number }> {
  const room = { chars: heldChars }
  const loaded = await load(paths, options, {
    newCollector: (_, header) => new TextCollector(header, room),
    needsLog: ({ findings }) => findings.some((finding) => finding.calls.length > 0 || isCutAnswer(finding)),
  })
  // The census does not follow up a call that was cancelled or never ended, but it too may have been redone.
  const { problems } = await censusOf(loaded, () => true)
  const { selected } = loaded
  const folders = new Set<string>()
  const kept = selected.flatMap(keptBy)
  const withText = groupBy(
    kept.filter(({ content }) => content),
    ({ member }) => member,
  )
  const saved = [...withText.values()].flatMap((own) => filesOf(own, folders))
  const prompts = assignPrompts(selected, saved)
  const listing: Salvage<ListedFile> = {
    schema: 'cutoff.salvage/1',
    files: saved.map(({ file }) => file),
    prompts,
    empty: kept.filter(({ content }) => !content).map(stoppedCall),
    unloggedCuts: selected.flatMap(({ findings }) => findings.filter(showsNoText)).length,
    problems,
  }
  return { listing, saved, sessions: selected.length }
}
