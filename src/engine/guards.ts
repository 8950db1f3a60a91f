// Ends a stream that has gone silent, or that drips for ever.
import { REAL_TIMERS, type Timers } from './clock.js'
import { wholeNumberOf } from './limits.js'

/** In milliseconds. 0 switches a guard off. */
export interface Guards {
  /** One wait for the next chunk. */
  idleMs: number
  /** All the waits of one request together. */
  lifetimeMs: number
}

export const DEFAULT_GUARDS: Guards = { idleMs: 240_000, lifetimeMs: 900_000 }

/** A timer with a longer delay fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

export interface GuardSetting {
  setting?: number
  /** The text of an environment variable. */
  variable?: string
}

/** The setting, else the variable, else the default. A value that is passed over is reported to `warn`. */
export function resolveGuards(
  settings: Partial<Record<keyof Guards, GuardSetting>>,
  warn: (message: string) => void = () => {},
): Guards {
  const resolve = (name: keyof Guards): number => {
    const { setting, variable = '' } = settings[name] ?? {}
    const rule = `is not a whole number of milliseconds up to ${LONGEST_TIMER_MS}, and is ignored`
    if (setting !== undefined) {
      if (Number.isInteger(setting) && setting <= LONGEST_TIMER_MS) return Math.max(0, setting)
      warn(`${name}: the setting ${setting} ${rule}`)
    }
    const value = wholeNumberOf(variable)
    if (value !== null && value <= LONGEST_TIMER_MS) return value
    if (variable.trim() !== '') warn(`${name}: the variable ${JSON.stringify(variable)} ${rule}`)
    return DEFAULT_GUARDS[name]
  }
  return { idleMs: resolve('idleMs'), lifetimeMs: resolve('lifetimeMs') }
}

/** Not shaped like an abort, which is never retried. `request` is the wait for the response's headers. */
export class StreamTimeoutError extends Error {
  override name = 'StreamTimeoutError'
  readonly code = 'ETIMEDOUT'

  constructor(
    readonly guard: 'idle' | 'lifetime' | 'request',
    readonly limitMs: number,
    readonly chunks: number,
    readonly elapsedMs: number,
  ) {
    super(`The ${guard} limit of ${limitMs} ms ran out, after ${chunks} chunks and ${Math.round(elapsedMs)} ms.`)
  }
}

export interface GuardOptions {
  /** The caller's. If it has aborted, that is the error, whatever else has happened. */
  signal?: AbortSignal
  /** Cancels the request, when a guard fires. */
  cancel?: () => void
  /** Monotonic milliseconds. */
  now?: () => number
  timers?: Timers
}

export const EXPIRED = Symbol('expired')

/** The alarm is set before the work starts, so that a virtual clock sees it. Abandoned work may fail unheard. */
export async function within<Value>(
  ms: number,
  work: () => Value | PromiseLike<Value>,
  { signal, timers = REAL_TIMERS }: GuardOptions,
): Promise<Value | typeof EXPIRED> {
  signal?.throwIfAborted()
  let expire!: () => void
  let disarm: (() => void) | undefined
  try {
    return await new Promise<Value | typeof EXPIRED>((resolve, reject) => {
      expire = (): void => resolve(EXPIRED)
      if (ms !== Infinity) disarm = timers.alarm(ms, expire)
      signal?.addEventListener('abort', expire)
      Promise.resolve(work()).then(resolve, reject)
    })
  } finally {
    disarm?.()
    signal?.removeEventListener('abort', expire)
    signal?.throwIfAborted()
  }
}

/** Only time spent waiting on `source` counts: a slow consumer costs nothing. */
export async function* guardStream<Chunk>(
  source: AsyncIterable<Chunk>,
  { idleMs, lifetimeMs }: Guards,
  options: GuardOptions = {},
): AsyncGenerator<Chunk> {
  const { now = (): number => performance.now() } = options
  const reader = source[Symbol.asyncIterator]()
  const startedAt = now()
  const idle = idleMs > 0 ? idleMs : Infinity
  let left = lifetimeMs > 0 ? lifetimeMs : Infinity
  try {
    for (let chunks = 0; ; chunks++) {
      const askedAt = now()
      const next = await within(Math.min(idle, Math.max(0, left)), () => reader.next(), options)
      if (next !== EXPIRED && next.done) return
      if (next === EXPIRED || left <= 0) {
        options.cancel?.()
        const [guard, limitMs] = left <= idle ? (['lifetime', lifetimeMs] as const) : (['idle', idleMs] as const)
        throw new StreamTimeoutError(guard, limitMs, chunks, now() - startedAt)
      }
      left -= now() - askedAt
      yield next.value
    }
  } finally {
    // A source that is stuck in a read would never finish closing, so this does not wait for it.
    Promise.resolve(reader.return?.()).catch(() => {})
  }
}
