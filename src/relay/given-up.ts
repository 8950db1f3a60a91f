// Targets that could not be recovered. A harness that asks again without bound would otherwise pay for six each time.
import { sha256 } from '../engine/write-tool.js'
import { asObject } from '../session/json.js'

interface Failure {
  /** Of the target and the history. Neither is kept. */
  digest: string
  length: number
  at: number
}

const REMEMBERED_MS = 600_000
const MOST_REMEMBERED = 256

/** Harnesses move their cache mark, and some turn a message's text into a list of one part to carry it. */
function unmarked(key: string, value: unknown): unknown {
  if (key === 'cache_control') return undefined
  const isOnePart = key === 'content' && Array.isArray(value) && value.length === 1
  return (isOnePart && asObject(value[0]).text) || value
}

const digestOf = (target: string, history: readonly unknown[]): Promise<string> =>
  sha256(JSON.stringify([target, history], unmarked))

export class GivenUp {
  private failures: Failure[] = []

  async add(target: string, history: readonly unknown[]): Promise<void> {
    const digest = await digestOf(target, history)
    this.failures = [
      ...this.failures.slice(1 - MOST_REMEMBERED),
      { digest, length: history.length, at: performance.now() },
    ]
  }

  /** True for a longer history with the same start. The very same history is a task run again, and clears it. */
  async has(target: string, history: readonly unknown[]): Promise<boolean> {
    this.failures = this.failures.filter(({ at }) => performance.now() - at < REMEMBERED_MS)
    const lengths = new Set(this.failures.map(({ length }) => length).filter((length) => length <= history.length))
    for (const length of [...lengths].sort((one, other) => one - other)) {
      const digest = await digestOf(target, history.slice(0, length))
      if (length === history.length) this.failures = this.failures.filter((failure) => failure.digest !== digest)
      else if (this.failures.some((failure) => failure.digest === digest)) return true
    }
    return false
  }
}
