import { firstIndex, groupBy } from '../session/group.js'
import type { Touch } from './watchlist.js'

/** A place in a family's history. */
export interface Moment {
  file: string
  line: number
  time: number | null
}

/** The touches of one key. Within a log, lines give their order; between logs only times do. */
export class Timeline {
  readonly touches: Touch[]
  private readonly byFile: Map<string, Touch[]>

  /** Each log's touches must come in order, with times that never step back. */
  constructor(touches: readonly Touch[]) {
    this.byFile = groupBy(touches, ({ file }) => file)
    this.touches = touches.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0))
  }

  *after({ file, line: lastLine, time }: Moment): Generator<Touch, undefined> {
    const { touches } = this
    const own = this.byFile.get(file) ?? []
    let next = firstIndex(own, ({ line }) => line > lastLine)
    const first = time === null ? touches.length : firstIndex(touches, (touch) => (touch.time ?? 0) >= time)
    for (let index = first; index < touches.length; index++) {
      const touch = touches[index]!
      if (touch === own[next]) next++
      else if (touch.file === file) continue
      yield touch
    }
    while (next < own.length) yield own[next++]!
  }

  firstAfter(moment: Moment): Touch | undefined {
    return this.after(moment).next().value
  }

  /** A touch in another log that may have come later, since one of the two has no time. */
  unordered({ file, time }: Moment): Touch | undefined {
    if (time !== null && this.touches[0]?.time !== null) return undefined
    for (const [other, [touch]] of this.byFile)
      if (other !== file && (time === null || touch?.time === null)) return touch
    return undefined
  }
}
