// Cut files, held until they are whole. The real tool sees one complete write or nothing, never half a file.
import type { Arguments } from '../session/arguments.js'
import type { JsonObject } from '../session/json.js'
import type { Action } from '../session/tools.js'
import type { Ledger, Spend } from './ledger.js'

export interface StagedFile {
  tool: string
  /** Null when the text was cut before its path streamed. The next piece names it. */
  path: string | null
  text: string
  pieces: number
}

interface Entry extends StagedFile {
  /** The other arguments of the call that began it, such as `append`. They win over a later piece's. */
  values: JsonObject
  spends: Spend[]
}

export interface Write {
  tool: string
  args: Arguments
  action: Action
  spend: Spend
}

export type PieceOutcome =
  | { kind: 'staged'; file: StagedFile }
  /** The file stays staged, without this piece, until `written`. So a piece whose write fails can be sent again. */
  | { kind: 'whole'; file: StagedFile; values: JsonObject }
  | { kind: 'refused'; reason: string }

type Piece = 'first' | 'next' | 'last' | 'unknown'

const baseName = (path: string): string | undefined => path.toLowerCase().split(/[\\/]/).at(-1)

export class Staging {
  private readonly files = new Map<string | null, Entry>()

  constructor(private readonly ledger: Ledger) {}

  get unfinished(): StagedFile[] {
    return [...this.files.values()].map(({ tool, path, text, pieces }) => ({ tool, path, text, pieces }))
  }

  /**
   * Null for a write that may go to its tool. On the real file, half a file would be left by a piece with a wrong
   * name, or by an append to a staged file, however its path is spelled.
   */
  pieceOf({ args: { values }, action: { path } }: Write): Piece | null {
    const { piece, append } = values
    if (piece === 'first' || piece === 'next' || piece === 'last') return piece
    if (piece !== undefined && piece !== null && piece !== '') return 'unknown'
    if (!append || path === null) return null
    return [...this.files.keys()].some((key) => key === null || baseName(key) === baseName(path)) ? 'next' : null
  }

  /** Keeps what a cut write streamed, if its text can be placed with certainty. Gives the file that it is for. */
  keepCut(write: Write): StagedFile | null {
    const { path, payload } = write.action
    const text = payload ?? ''
    const piece = this.pieceOf(write)
    const known = path === null ? [...this.files.values()].at(-1) : this.find(path)
    if (piece === 'next' || piece === 'last') {
      if (known && (path !== null || this.files.size === 1)) return this.extend(known, write)
    } else if (text !== '') {
      if (!known) return this.start(path, write)
      // Beside a named file, an unnamed one could never be told from it, and the rest would join the wrong start.
      if (piece === 'first' && (path !== null || known.path === null)) return this.start(path, write)
      // With no "piece" in what streamed, this is a fresh start only if it repeats the beginning.
      if (text.length > known.text.length && text.startsWith(known.text)) return this.start(known.path, write)
    }
    this.ledger.discardCall(write.spend)
    return known ?? null
  }

  addPiece(write: Write, piece: Piece): PieceOutcome {
    const { path, payload, payloadKey } = write.action
    if (path === null || payload === null || payloadKey === null)
      return { kind: 'refused', reason: 'A piece needs a path and text.' }
    if (piece === 'unknown') return { kind: 'refused', reason: '"piece" must be "first", "next" or "last".' }
    // Looked up first, so that a fresh start also takes the place of text whose path never streamed.
    const known = this.find(path)
    const file = piece === 'first' ? this.start(path, write) : known
    if (!file) {
      const staged = [...this.files.keys()].join(', ')
      const advice = staged ? `Unfinished files, to be spelled exactly so: ${staged}.` : 'Send the file from its start.'
      return { kind: 'refused', reason: `Nothing is kept for ${path}. ${advice}` }
    }
    file.pieces++
    if (piece !== 'last') return { kind: 'staged', file: piece === 'first' ? file : this.extend(file, write) }
    const values = { ...write.args.values, ...file.values, piece: undefined, [payloadKey]: file.text + payload }
    return { kind: 'whole', file, values }
  }

  written({ path }: StagedFile): void {
    this.files.delete(path)
  }

  /** A whole write of the path makes its staged copy moot. */
  forget(path: string | null): void {
    this.discard(this.files.has(path) ? path : null)
  }

  /** The turn is over, so what is still staged came to nothing. */
  abandon(): void {
    for (const path of this.files.keys()) this.discard(path)
  }

  private discard(path: string | null): void {
    for (const spend of this.files.get(path)?.spends ?? []) this.ledger.discardCall(spend)
    this.files.delete(path)
  }

  private start(path: string | null, { tool, args, action, spend }: Write): Entry {
    const pieces = this.files.get(path)?.pieces ?? 0
    this.discard(path)
    const file = { tool, path, text: action.payload ?? '', pieces, values: args.values, spends: [spend] }
    this.files.set(path, file)
    return file
  }

  private extend(file: Entry, { args, action, spend }: Write): Entry {
    file.text += action.payload ?? ''
    file.spends.push(spend)
    // This model says "append" of the staged copy, so it does not mean it of the real file.
    if (!args.values.piece) file.values = { append: undefined, ...file.values }
    return file
  }

  private find(path: string): Entry | undefined {
    const unnamed = this.files.has(path) ? undefined : this.files.get(null)
    if (unnamed) {
      this.files.delete(null)
      this.files.set((unnamed.path = path), unnamed)
    }
    return this.files.get(path)
  }
}
