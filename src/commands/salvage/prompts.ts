// One prompt for each piece of missing work, on its best attempt.
import { missingWork, type Try } from '../../census/losses.js'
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
    const leadingUp = all.filter(({ member, finding }) => member === best.member && finding.line <= best.finding.line)
    best.file.task = joinedTask(leadingUp.map(({ task }) => task))
    best.file.related = [...earlierParts.reverse(), ...all].flatMap((one) => (one === best ? [] : one.file.file))
    return (best.file.prompt = best.promptName)
  })
}
