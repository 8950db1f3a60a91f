// Synthetic homes of each kind that a report must be true of.
import { CAP, DONE, T0, bash, code, cutWrite, started, unclosed, write } from './helpers.js'

const HOUR = 3_600_000
const RESET = { code: 'TRANSPORT', message: 'connection reset' }
const BUSY = { code: 'RATE_LIMIT', message: 'slow down', status: 429 }
const IDLE = { code: 'TIMEOUT', message: 'stream idle timeout after 300000ms' }

const begun = (hour) =>
  started({ createdAt: T0 + hour * HOUR, model: 'deepseek-v4-flash' })
    .respond({ calls: [bash('ls')] })
    .wait(600_000)
const done = (log) => log.respond(DONE).endTurn()

export const LONG_PATH = 'packages/billing/src/infrastructure/persistence/subscriptionInvoiceRepositoryImplementation'

export const healthy = (hour = 0) => done(begun(hour))
export const retried = (hour = 0) => done(begun(hour).respond({ finish: BUSY }))
export const stalled = (hour = 0) => done(begun(hour).respond({ finish: IDLE, silenceMs: 300_000 }))
export const disconnected = (hour = 0) =>
  begun(hour).respond({ finish: RESET }).respond({ finish: RESET }).endTurn('error')
export const cutByCap = (hour = 0) =>
  begun(hour)
    .respond(cutWrite(`${LONG_PATH}${hour}.ts`))
    .endTurn()
export const cutByWindow = (hour = 0) =>
  begun(hour)
    .respond({
      calls: [unclosed(write(`src/page${hour}.ts`, code(2000)))],
      finish: 'max-tokens',
      usage: { promptTokens: 99_300, outputTokens: CAP * 0.35 },
    })
    .endTurn()

const hours = (count, make) => Array.from({ length: count }, (_, hour) => make(hour))
const TROUBLES = [cutByCap, disconnected, cutByCap, cutByWindow, retried]

export const HOMES = {
  clean: () => hours(6, healthy),
  network: () => [healthy(0), retried(1), healthy(2), stalled(3), disconnected(4), healthy(5)],
  window: () => [healthy(0), cutByWindow(1), healthy(2)],
  /** 67 of them have a fault. */
  many: (count = 200) => hours(count, (hour) => (hour % 3 === 0 ? TROUBLES[(hour / 3) % 5] : healthy)(hour)),
}
