// Cut files, held until they are whole. The real tool sees one complete write or nothing, never half a file.
import type { JsonObject } from '../session/json.js'
import type { StagedFile } from '../session/message.js'
import type { Call } from '../session/reply.js'
import { aimOf, mayBeSameFile, type Write } from './aim.js'
import type { Spend } from './ledger.js'
import { isMarked, placeByMark, placeByRepeat, type Placed } from './placing.js'
import { LEAST_REPEAT, lineStart } from './repeats.js'
import type { Run } from './run.js'

export interface Entry extends StagedFile {
  /** Of the call that began it. */
  id: string
  spends: Spend[]
  /** It is left over from the turn before, and is owed only once the model returns to it. */
  dormant: boolean
  /** The server held back the text of a cut, so only pieces that fit can arrive. */
  needsPieces: boolean
}

export type PieceOutcome =
  | { kind: 'staged'; file: Entry }
  /** The file stays staged, without this piece, until `written`. So a piece whose write fails can be sent again. */
  | { kind: 'whole'; file: Entry; values: JsonObject; afresh: boolean }
  | { kind: 'refused'; file: Entry | undefined; reason: string }

const SAY_APPEND = 'Set "append" to true or false: it is not clear whether this text is to replace the file.'

/** Whole lines, unless there is none or the last is long. */
export const wholeLines = (text: string): number => lineStart(text, text.length) || text.length

export class Staging {
  private files: Entry[]
  private readonly byMark: boolean

  constructor(private readonly run: Run) {
    const left = run.messages.findLast(({ role, unfinished }) => role !== 'user' || unfinished)?.unfinished ?? []
    this.files = left.map((file) => ({ ...file, id: '', spends: [], dormant: !run.input.resumes, needsPieces: false }))
    this.byMark = run.policy.joins !== 'checked'
  }

  get owed(): Entry[] {
    return this.files.filter(({ dormant }) => !dormant)
  }

  /** The file that a write is for, or may be for. */
  find({ tool, path }: Write): Entry | undefined {
    const files = this.files.filter((file) => this.byMark || file.tool === tool)
    if (path === null) return files.findLast((file) => file.tool === tool)
    return (
      files.find((file) => file.path === path) ??
      files.find((file) => file.path !== null && mayBeSameFile(file.path, path)) ??
      files.find((file) => file.path === null && file.tool === tool)
    )
  }

  /** False for a complete write that may go to its tool as it is. */
  claims(write: Write): boolean {
    return (this.byMark && isMarked(write)) || this.find(write) !== undefined
  }

  /** Keeps what a cut write streamed, if its text can be placed with certainty. Gives the file that it is for. */
  keepCut(write: Write, spend: Spend): Entry {
    const known = this.find(write)
    const file = known ?? this.start(write, spend)
    // With no path, a piece could be for any staged file, and a fresh start for another.
    const isAstray =
      write.path === null && file.path !== null && (this.files.length > 1 || write.values.piece === 'first')
    const placed = !write.text || isAstray ? null : this.place(write, known, true)
    file.dormant = false
    file.needsPieces ||= !write.text
    if (placed && 'text' in placed && (this.byMark || placed.text.length > file.text.length)) {
      this.keep(file, write, placed, spend)
      file.textEnded = write.textEnded && placed.isLast
      file.keptChars = write.textEnded ? file.text.length : wholeLines(file.text)
      if (write.broke) this.rewind(file)
    } else {
      this.run.ledger.discardCall(spend)
      if (write.text) this.rewind(file)
    }
    return file
  }

  add(write: Write, spend: Spend): PieceOutcome {
    const known = this.find(write)
    if (known) known.dormant = false
    const lacksPart = write.text === null || (write.path === null && !write.isPatch)
    const placed = lacksPart ? { refusal: 'A piece needs a path and text.' } : this.place(write, known, false)
    if ('refusal' in placed) return { kind: 'refused', file: this.refuse(write), reason: placed.refusal }
    const file = known ?? this.start(write, spend)
    file.pieces++
    if (!placed.isLast) {
      this.keep(file, write, placed, spend)
      file.textEnded = false
      file.keptChars = file.text.length
      return { kind: 'staged', file }
    }
    const values = { ...this.valuesAfter(file, write, placed.afresh), [write.key]: placed.text }
    if (this.byMark && !placed.afresh && values.append === undefined && this.wasAppendedTo(file))
      return { kind: 'refused', file: this.refuse(write), reason: SAY_APPEND }
    return { kind: 'whole', file, values, afresh: placed.afresh }
  }

  /** A write did not land. The model may go on as if it had, so its next piece has to show where it belongs. */
  refuse(write: Write): Entry | undefined {
    const file = this.find(write)
    if (file) this.rewind(file)
    return file
  }

  written(file: Entry, afresh: boolean): void {
    if (afresh) this.discard(file)
    this.files = this.files.filter((other) => other !== file)
  }

  /** The turn is over, so what is still staged came to nothing. Gives the files that hold any text. */
  abandon(): StagedFile[] {
    for (const file of this.files) this.discard(file)
    return this.owed
      .filter(({ text }) => text !== '')
      .map(({ id: _id, spends: _spends, dormant: _dormant, needsPieces: _needsPieces, ...file }) => file)
  }

  private place(write: Write, file: Entry | undefined, isCut: boolean): Placed {
    const text = write.text ?? ''
    if (!this.byMark && !file) return { text, afresh: true, isLast: true }
    const placed = (this.byMark ? placeByMark : placeByRepeat)({ ...write, text }, file, isCut)
    const dropsAppend = 'text' in placed && placed.afresh && file?.values.append === true && !('append' in write.values)
    return dropsAppend && this.byMark && !isCut ? { refusal: SAY_APPEND } : placed
  }

  private keep(file: Entry, write: Write, { text, afresh }: Extract<Placed, { text: string }>, spend: Spend): void {
    if (afresh) this.discard(file)
    if (afresh || text.length > file.text.length) this.run.noteGain()
    file.values = this.valuesAfter(file, write, afresh)
    file.path = (afresh && this.byMark ? null : file.path) ?? write.path ?? file.path
    file.text = text
    file.spends.push(spend)
  }

  private valuesAfter(file: Entry, write: Write, afresh: boolean): JsonObject {
    const own: Record<string, unknown> = { ...write.values }
    delete own[write.key]
    if (this.byMark || !afresh) delete own.piece
    if (afresh && this.byMark) return { ...(file.values.append === true && { append: true }), ...own }
    // Of a rest that has no mark, "append" is said of the staged copy, and not of the real file.
    if (!afresh && !(this.byMark && isMarked(write)) && 'append' in own) own.append = undefined
    return { ...own, ...file.values }
  }

  private rewind(file: Entry): void {
    if (this.byMark) file.keptChars = Math.min(file.keptChars, lineStart(file.text, file.text.length - LEAST_REPEAT))
  }

  /** The latest whole write of this file before its cut was an append, so the cut one may have been about to say so. */
  private wasAppendedTo({ id, path }: Entry): boolean {
    const { messages, input } = this.run
    const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []))
    const cutAt = calls.findLastIndex((call) => call.id === id && !call.complete)
    const writeOf = (call: Call): Write | null => (call.complete ? aimOf(call, input.tools).write : null)
    const earlier = calls.slice(0, Math.max(0, cutAt)).findLast((call) => writeOf(call)?.path === path)
    return earlier !== undefined && writeOf(earlier)?.values.append === true
  }

  private discard(file: Entry): void {
    for (const spend of file.spends.splice(0)) this.run.ledger.discardCall(spend)
  }

  private start(write: Write, { id }: Spend): Entry {
    const { tool, path } = write
    const { [write.key]: _text, piece: _piece, ...values } = write.values
    const empty = { text: '', keptChars: 0, pieces: 0, textEnded: false, dormant: false, needsPieces: false }
    const file = { ...empty, id, tool, path, values, spends: [] }
    this.files.push(file)
    return file
  }
}
