// Cut calls that are still owed, and how often each target has been cut.
import { mayBeSameFile } from './aim.js'

export interface Debt {
  /** Of the call that was cut. */
  id: string
  tool: string
  path: string | null
  isFile: boolean
}

/** Where either shows no path, nothing says that it is another target. */
export const pays = (tool: string, path: string | null, debt: Debt): boolean =>
  tool === debt.tool && (path === null || debt.path === null || mayBeSameFile(path, debt.path))

/** The cuts of the calls aimed at each file or pathless tool, since one last succeeded. */
export class CutCounts {
  private readonly cuts = new Map<string, number>()
  /** What each tool's latest cut call was aimed at. */
  private readonly targets = new Map<string, string>()

  /** Gives the count so far. */
  add(tool: string, path: string | null): number {
    const target = this.targetOf(tool, path)
    const count = (this.cuts.get(target) ?? 0) + 1
    this.cuts.set(target, count)
    return count
  }

  /** The work is through, so the next cut of that target is its first. */
  clear(tool: string, path: string | null): void {
    this.cuts.delete(this.targetOf(tool, path))
  }

  /** A write that is cut before its path streams is the same call as the one that shows the path. */
  private targetOf(tool: string, path: string | null): string {
    const earlier = this.targets.get(tool) ?? tool
    const target = path ?? earlier
    if (earlier === tool && target !== tool) {
      this.cuts.set(target, (this.cuts.get(target) ?? 0) + (this.cuts.get(tool) ?? 0))
      this.cuts.delete(tool)
    }
    this.targets.set(tool, target)
    return target
  }
}
