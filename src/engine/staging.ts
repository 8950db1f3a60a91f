// Cut files, held until they are whole. The real tool sees one complete write or nothing, never half a file.
import type { Arguments } from '../session/arguments.js'
import type { JsonObject } from '../session/json.js'
import type { Call } from '../session/reply.js'
import type { Action } from '../session/tools.js'

export interface StagedFile {
  tool: string
  /** Null when the text was cut before its path streamed. The next piece names it. */
  path: string | null
  text: string
  pieces: number
}

export type PieceOutcome =
  { kind: 'staged'; file: StagedFile } | { kind: 'whole'; call: Call } | { kind: 'refused'; reason: string }

export const isPiece = ({ values }: Arguments): boolean =>
  values.piece === 'first' || values.piece === 'next' || values.piece === 'last'

export class Staging {
  private readonly files = new Map<string | null, StagedFile>()

  get unfinished(): StagedFile[] {
    return [...this.files.values()]
  }

  /** Keeps what a cut write streamed. `kept` is false when its text could not be placed with certainty. */
  keepCut(tool: string, args: Arguments, { path, payload }: Action): { file: StagedFile | null; kept: boolean } {
    const text = payload ?? ''
    const { piece } = args.values
    const known = path === null ? this.unfinished.at(-1) : this.find(path)
    if (piece === 'next' || piece === 'last') {
      const file = path === null && this.files.size > 1 ? undefined : known
      if (file) file.text += text
      return { file: known ?? null, kept: file !== undefined }
    }
    // With no "piece" in what streamed, this is a fresh start only if it repeats the beginning.
    const fresh = piece === 'first' || !known || (text.length > known.text.length && text.startsWith(known.text))
    if (!fresh || text === '') return { file: known ?? null, kept: false }
    return { file: this.start(tool, path ?? (piece === 'first' ? null : (known?.path ?? null)), text), kept: true }
  }

  addPiece(call: Call, { values }: Arguments, { path, payload, payloadKey }: Action): PieceOutcome {
    if (path === null || payload === null || payloadKey === null)
      return { kind: 'refused', reason: 'A piece needs a path and text.' }
    const file = values.piece === 'first' ? this.start(call.name, path, '') : this.find(path)
    if (!file) {
      const staged = this.unfinished.map((other) => other.path).join(', ') || 'none'
      return { kind: 'refused', reason: `Nothing is kept for ${path}. Unfinished files: ${staged}.` }
    }
    file.text += payload
    file.pieces++
    if (values.piece !== 'last') return { kind: 'staged', file }
    this.files.delete(path)
    const whole: JsonObject = { ...values, piece: undefined, [payloadKey]: file.text }
    return { kind: 'whole', call: { ...call, arguments: JSON.stringify(whole) } }
  }

  /** A whole write of the path makes its staged copy moot. */
  forget(path: string | null): void {
    if (!this.files.delete(path)) this.files.delete(null)
  }

  private start(tool: string, path: string | null, text: string): StagedFile {
    const file = { tool, path, text, pieces: this.files.get(path)?.pieces ?? 0 }
    this.files.set(path, file)
    return file
  }

  private find(path: string): StagedFile | undefined {
    const unnamed = this.files.has(path) ? undefined : this.files.get(null)
    if (unnamed) {
      this.files.delete(null)
      this.files.set((unnamed.path = path), unnamed)
    }
    return this.files.get(path)
  }
}
