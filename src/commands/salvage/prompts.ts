// One prompt for each piece of missing work, on its best attempt.
import { missingWork, startsAnew, type Try } from '../../census/losses.js'
import type { Member } from '../../census/member.js'
import type { Finding } from '../../session/finding.js'
import { groupBy } from '../../session/group.js'
import { joinedTask, type Prompt } from './task.js'

interface Prompted {
  file: string
  prompt: string | null
  task: string[]
  related: string[]
}

export interface Saved<File extends Prompted = Prompted> {
  file: File
  promptName: string
  member: Member
  finding: Finding
  index: number | null
  /** Absent if there was no room to hold it. */
  text?: string
  task: readonly Prompt[]
  follows?: Finding
  /** On a best attempt: a later task began the file in other words. */
  isOvertaken?: boolean
  /** On a best attempt: how many edits that came after it were lost too. */
  laterEdits?: number
}

/** Fills in the files that get a prompt, and gives those prompts' names, the worst loss first. */
export function assignPrompts(selected: readonly Member[], saved: readonly Saved[]): string[] {
  const byFinding = new Map(
    [...groupBy(saved, ({ finding }) => finding)].map(([finding, own]) => [
      finding,
      new Map(own.map((one) => [one.index, one])),
    ]),
  )
  const find = (finding: Finding | undefined, index: number | null): Saved | undefined =>
    finding && byFinding.get(finding)?.get(index)
  const savedOf = ({ finding, drop }: Try): Saved => find(finding, drop?.index ?? null)!
  return missingWork(selected, ({ finding, index }) => find(finding, index) !== undefined).map((work) => {
    const [best, all] = [savedOf(work.best), work.tries.map(savedOf)]
    const earlierParts: Saved[] = []
    for (let part = find(best.follows, null); part; part = find(part.follows, null)) earlierParts.push(part)
    const later = work.tries.slice(work.tries.indexOf(work.best) + 1)
    best.isOvertaken = later.some((one) => startsAnew(one, work.best) && savedOf(one).task[0] !== best.task[0])
    best.laterEdits = later.filter(({ kind }) => kind === 'edit').length
    best.file.task = joinedTask(all.filter(({ member }) => member === best.member).map(({ task }) => task))
    best.file.related = [...earlierParts.reverse(), ...all].flatMap((one) => (one === best ? [] : one.file.file))
    return (best.file.prompt = best.promptName)
  })
}
