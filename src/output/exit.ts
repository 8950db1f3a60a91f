// Problems go to standard error, and set the exit status.
import { safe } from '../session/format.js'
import { InputError, type Problem } from '../session/session.js'

export const EXIT = { done: 0, gateFailed: 1, badInput: 2, partlyRead: 3 } as const

export const say = (line: string): void => void process.stderr.write(`cutoff: ${safe(line)}\n`)

/** Node's own status for a crash is 1, which a script would take for a failed gate. */
export function reportError(error: unknown): void {
  process.exitCode = EXIT.badInput
  const isExpected = error instanceof InputError || (error as NodeJS.ErrnoException).syscall !== undefined
  const text = isExpected ? (error as Error).message : `internal error: ${(error as Error).stack ?? String(error)}`
  for (const line of text.split('\n')) say(line)
}

export function reportProblems(problems: readonly Problem[]): void {
  for (const { file, severity, message } of problems) say(`${severity}: ${file}: ${message}`)
  if (problems.some(({ severity }) => severity !== 'note')) process.exitCode = EXIT.partlyRead
}
