// Looks through a session's tool runs for ones that bear on a dropped call, and keeps only those.
import { harnessNamed } from '../harnesses/index.js'
import type { Finding, LaterCall } from '../session/finding.js'
import type { Attempt, SessionHeader, ToolRun } from '../session/session.js'
import { changesOf, type Change, type Extent, type RunEffect } from './changes.js'
import {
  ANY_COMMAND,
  ANY_EDIT,
  ANY_WRITE,
  BULK,
  digestOf,
  nameKey,
  pathKey,
  runsInBackground,
  sameCallKey,
  toolKey,
  type WatchedKeys,
} from './delivery-keys.js'
import { fileName, resolvedPath } from './paths.js'
import { namesIn, shellEffects } from './shell.js'

export interface Touch extends LaterCall {
  time: number | null
  /** A successful `write` or `edit` of the path, the `same` call again, a `part` of either, or what `may` be one. */
  effect: 'write' | 'edit' | 'same' | 'part' | 'may'
  /** The size after a write; the growth from an edit. */
  chars: number | null
  /** For a write of unknown size: that of the text which holds it. */
  mostChars?: number
  /** For a write: its text, less any space at the end. */
  text?: TextDigest
}

export interface TextDigest {
  chars: number
  digest: string
}

type Sizes = Pick<Touch, 'chars' | 'mostChars' | 'text'>

function sizesOf({ kind, chars }: Change, payload: string | null): Sizes {
  if (kind !== 'write' || payload === null) return { chars }
  if (chars !== payload.length) return { chars, mostChars: payload.length }
  const text = payload.trimEnd()
  return { chars, text: { chars: text.length, digest: digestOf(text) } }
}

export const WRITES_FILES =
  /writeFile|appendFile|createWriteStream|write_text|write_bytes|\bopen\(|\btee\b|\bcat\b.{0,200}>/

const effectOf = (extent: Extent, whole: Touch['effect']): Touch['effect'] =>
  extent === 'whole' ? whole : extent === 'part' ? 'part' : 'may'

/** By key. Under a proof key, every touch of one log; under the others, the latest is enough. */
export type Touches = [key: string, touches: Touch[]][]

interface State {
  touches: Touches
  /** Files that the session wrote whose text could write a watched file, and the keys of those. */
  generators: [name: string, keys: string[]][]
  /** The latest time so far. Clocks can step back; the order of a log cannot. */
  time: number | null
}

export class Watchlist {
  private readonly touches: Map<string, Touch[]>
  private readonly generators: Map<string, string[]>
  private time: number | null

  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
    readonly keys: WatchedKeys,
    state?: State,
  ) {
    this.touches = new Map(state?.touches)
    this.generators = new Map(state?.generators)
    this.time = state?.time ?? null
  }

  state(): State {
    return { touches: [...this.touches], generators: [...this.generators], time: this.time }
  }

  observe(attempt: Attempt, finding: Finding | null): void {
    if (this.keys.all.size === 0 || attempt.lastRunAt === undefined) return
    for (const effect of changesOf(attempt, finding)) this.observeRun(effect)
  }

  private observeRun({ run, values, action, extent, changes }: RunEffect): void {
    if (run.time !== null) this.time = Math.max(this.time ?? 0, run.time)
    const text = action.payload ?? ''
    // A command or a program can do its work and then fail.
    if (action.kind === 'command') for (const key of this.commandKeys(text)) this.touch(key, run)
    if (action.kind === 'program') for (const key of [ANY_COMMAND, ...this.writtenBy(text)]) this.touch(key, run)
    if (extent === 'failed') return
    this.touch(toolKey(run.name), run)
    const same = action.kind !== 'write' && this.keys.hasCalls ? sameCallKey(run.name, action, values, run.cwd) : ''
    if (this.keys.all.has(same)) {
      const isOpen = action.kind === 'command' && (runsInBackground(values) || this.saysNotDone(run))
      this.touch(same, run, isOpen ? 'may' : effectOf(extent, 'same'))
    }
    if (action.kind === 'unknown' && action.path !== null) this.touch(pathKey(resolvedPath(action.path, run.cwd)), run)
    const written = changes.length > 0 ? this.writtenBy(text) : []
    for (const change of changes) {
      const { kind, path, target, extent: reached } = change
      if (reached === 'failed') continue
      if (this.keys.all.has(pathKey(target)))
        this.touch(pathKey(target), run, effectOf(reached, kind), sizesOf(change, action.payload))
      this.touch(kind === 'write' ? ANY_WRITE : ANY_EDIT, run)
      if (written.length > 0) this.generators.set(fileName(path), written)
    }
  }

  private saysNotDone(run: ToolRun): boolean {
    return harnessNamed(this.header.harness)?.commandNotDone?.test(run.output?.() ?? '') ?? false
  }

  private touch(key: string, run: ToolRun, effect: Touch['effect'] = 'may', sizes: Sizes = { chars: null }): void {
    if (!this.keys.all.has(key)) return
    const { file, time } = this
    const touch = {
      session: this.header.id,
      tool: run.name,
      callId: run.callId,
      file,
      line: run.line,
      time,
      effect,
      ...sizes,
    }
    const earlier = this.keys.proofs.has(key) ? this.touches.get(key) : undefined
    if (earlier) earlier.push(touch)
    else this.touches.set(key, [touch])
  }

  private commandKeys(command: string): string[] {
    const { names, scripts, outputs, bulk } = shellEffects(command)
    return [
      ANY_COMMAND,
      ...names.map(nameKey),
      ...[...scripts, ...names].flatMap((script) => this.generators.get(script) ?? []),
      ...(outputs.length > 0 ? [ANY_WRITE] : []),
      ...(bulk ? [BULK] : []),
    ]
  }

  /** The watched files that this source code names, if it writes files at all. */
  private writtenBy(code: string): string[] {
    const names = WRITES_FILES.test(code) ? new Set(namesIn(code)) : []
    return [...names].map(nameKey).filter((key) => this.keys.all.has(key))
  }
}
