// A later write that is only the start of what a cut one had streamed does not recover it. So there, and only there,
// the filler of the one is the start of the other's.
import { digestOf } from '../../census/delivery-keys.js'
import { resolvedPath } from '../../census/paths.js'
import type { Loop } from '../../diagnoses/repetition.js'
import type { Action } from '../../session/tools.js'
import type { Extracted, Written } from './effects.js'

interface Start extends Written {
  /** That in which a cut text ended. */
  loop: Loop | null
}

export class SharedStarts {
  /** By resolved path. */
  private readonly starts = new Map<string, Start>()

  constructor(members: readonly Extracted[]) {
    const latest = new Map<string, Written>()
    for (const [target, written] of members.flatMap(({ detail }) => [...detail.changed.written]))
      if (written.time >= (latest.get(target)?.time ?? 0)) latest.set(target, written)
    for (const { drops, detail } of members) {
      for (const { target, finding, call } of drops) {
        const isStart = call.recoveredChars !== null && !call.shrunk && call.delivery !== 'recovered'
        const written = isStart && latest.get(target!)
        const loop = this.starts.get(target!)?.loop ?? detail.changed.loops.get(finding) ?? null
        if (written) this.starts.set(target!, { ...written, loop })
      }
    }
  }

  /** The start that `text` has in common with the others that were meant for the same file. */
  of({ kind, path }: Action, cwd: string | null, text: string): Start | null {
    const start = this.starts.size > 0 && kind === 'write' && path !== null && this.starts.get(resolvedPath(path, cwd))
    return start && digestOf(text.slice(0, start.chars)) === start.digest ? start : null
  }
}
