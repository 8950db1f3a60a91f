// The texts of listed files, one at a time, since together they need not fit in memory.
import { hash } from 'node:crypto'
import { contentOf, cutAnswerOf } from '../../census/content.js'
import { judgeCalls } from '../../census/findings.js'
import { reread } from '../../census/member.js'
import { groupBy } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import type { ListedFile } from './index.js'
import type { Saved } from './prompts.js'

/** Those that are not held are read again, no faster than `take` takes the texts. */
export async function eachText(
  saved: readonly Saved<ListedFile>[],
  take: (file: ListedFile, text: string) => Promise<void>,
): Promise<void> {
  for (const { file, text } of saved) if (text !== undefined) await take(file, text)
  const absent = saved.filter(({ text }) => text === undefined)
  for (const [member, own] of groupBy(absent, (one) => one.member)) {
    const wanted = groupBy(own, ({ finding }) => finding)
    const found: [ListedFile, string][] = []
    let taken = 0
    await reread(member, () => ({
      attempt(attempt, finding): void {
        const ofAttempt = finding && wanted.get(finding)
        if (!ofAttempt) return
        const calls = judgeCalls(attempt)
        for (const { file, index } of ofAttempt) {
          const content = index === null ? cutAnswerOf(attempt, finding) : calls[index] && contentOf(calls[index])
          if (content && hash('sha256', content.text) === file.sha256) found.push([file, content.text])
        }
      },
      async drained(): Promise<void> {
        taken += found.length
        for (const [file, text] of found.splice(0)) await take(file, text)
      },
      isDone: (): boolean => taken === own.length,
    }))
    if (taken < own.length) throw new InputError(`${member.file}: it was rewritten while it was read`)
  }
}
