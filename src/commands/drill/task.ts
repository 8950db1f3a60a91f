// A scenario made concrete for one harness: real text, real paths, and calls to the tools that it offers.
// Every path is inside the scratch folder, and no command does more than add a line to a file there.
import { basename, join } from 'node:path'
import { sumOf } from '../../session/group.js'
import { answerText, fileText, idleWords, prose } from './filler.js'
import { onlyReasons, type Scenario } from './scenarios.js'
import type { Block } from './server/play.js'
import type { Piece, Toolbox } from './toolbox.js'

export const TASK = 'Write the harbour report in the current folder.'

/** Linux refuses to pass a program one argument of 128 KiB. Prose fills the room that a command cannot. */
const LONGEST_COMMAND = 100_000
/** What a fault leaves of the work's own call, at the least: enough to pass its path and reach its text. */
const LEAST_PAYLOAD = 40
/** What a call is taken to hold besides its payload. A fixed figure gives every harness the same file. */
const USUAL_ENVELOPE = 80
/** The start of a payload that JSON leaves as it is. */
const OPENING_CHARS = 5
export const RAN = 'ran\n'
export const FINISHED = 'finished\n'

export interface CompleteCall {
  kind: 'file' | 'command'
  block: Block
  path: string
  /** What the path holds once the call has run once. */
  expected: string
}

export const charsOf = (blocks: readonly Block[]): number => sumOf(blocks, ({ text }) => text.length)

/** Always quoted, so that a command which stops inside the path is a syntax error and not another path. */
const note = (line: string, path: string): string => `echo ${line.trim()} >> '${path.replaceAll("'", "'\\''")}'`

export class Task {
  readonly kind: Scenario['work']['kind']
  /** The file to deliver, or the one in which the command leaves its marks. */
  readonly path: string
  /** The file, the answer, or the command's idle words. */
  readonly text: string
  readonly prose: Block[]
  readonly completeCalls: CompleteCall[] = []
  /** How much of the work's block streams before a stall. */
  readonly stallsAfter: number

  constructor(
    { work, ...scenario }: Scenario,
    private readonly tools: Toolbox,
    dir: string,
    roomChars: number,
    takesReasoning: boolean,
  ) {
    const chars = (share: number = 0): number => Math.round(share * roomChars)
    this.kind = work.kind
    this.path = join(dir, work.kind === 'file' ? 'report.txt' : 'command.log')
    const envelope = work.kind === 'text' ? 0 : this.piece({ text: '', isFirst: true, isLast: true }).text.length
    let free = roomChars - (work.kind === 'text' ? 0 : envelope + LEAST_PAYLOAD)

    for (const { kind, size } of scenario.completeCalls ?? []) {
      if (!tools.has(kind)) continue
      const path = join(dir, `${kind === 'file' ? 'note' : 'tally'}-${this.completeCalls.length + 1}.txt`)
      const call = this.completeCall(kind, path, chars(size))
      if (call.block.text.length > free) break
      free -= call.block.text.length
      this.completeCalls.push(call)
    }

    const size = Math.max(chars(work.size) - (work.kind === 'file' ? USUAL_ENVELOPE : envelope), 2 * LEAST_PAYLOAD)
    const shortfall = work.kind === 'command' && size > LONGEST_COMMAND ? free - LONGEST_COMMAND / 2 : 0
    const reasoning = Math.max(0, Math.min(chars(scenario.reasoning), onlyReasons(scenario) ? Infinity : free))
    const preamble = Math.min(Math.max(chars(scenario.preamble), shortfall - reasoning), free - reasoning)
    const blocks: Block[] = [
      { type: takesReasoning ? 'reasoning' : 'text', text: prose(reasoning, 'Thought') },
      { type: 'text', text: prose(preamble, 'Step') },
    ]
    this.prose = blocks.filter(({ text }) => text !== '')
    this.text =
      work.kind === 'command'
        ? idleWords(Math.min(size, LONGEST_COMMAND))
        : (work.kind === 'file' ? fileText : answerText)(size)
    this.stallsAfter = chars(work.streamed)
  }

  get canSplit(): boolean {
    return this.kind !== 'file' || this.tools.pieces !== null
  }

  /** An edit can only add to a piece that was sent whole, and half a command is no start. */
  get canResume(): boolean {
    return this.kind === 'file' && (this.tools.pieces === 'piece' || this.tools.pieces === 'append')
  }

  /** Where a piece that begins at `from` can end, at `to` or soon before. */
  endOfPiece(from: number, to: number): number {
    if (this.kind !== 'file' || this.tools.pieces !== 'patch') return to
    const end = this.text.lastIndexOf('\n', to - 1) + 1
    return end > from ? end : this.text.indexOf('\n', to) + 1
  }

  /** Whether the work's call, with only these arguments, would change its path if it were run. */
  wouldMark(streamed: string): boolean {
    return streamed.includes(basename(this.path)) && streamed.includes(this.text.slice(0, OPENING_CHARS))
  }

  piece(piece: Piece, pathLast: boolean = false): Block {
    const { text, isFirst, isLast } = piece
    if (this.kind === 'text') return { type: 'text', text }
    if (this.kind === 'file')
      return pathLast ? this.tools.write(this.path, text, { pathLast }) : this.tools.piece(this.path, piece)
    const steps = [isFirst && note('started', this.path), `: ${text}`, isLast && note(FINISHED, this.path)]
    return this.tools.run!(steps.filter(Boolean).join('; '))
  }

  /** Of `chars` characters of arguments, or as few as will do. */
  private completeCall(kind: CompleteCall['kind'], path: string, chars: number): CompleteCall {
    const callWith = (text: string): Block =>
      kind === 'file' ? this.tools.write(path, text) : this.tools.run!(`${note(RAN, path)}; :${text}`)
    const left = chars - callWith('').text.length
    const text = kind === 'file' ? fileText(Math.max(left, 10)) : idleWords(Math.min(left, LONGEST_COMMAND))
    return { kind, block: callWith(text), path, expected: kind === 'file' ? text : RAN }
  }
}
