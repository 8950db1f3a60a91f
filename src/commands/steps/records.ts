// The ledger as flat records, for DuckDB or a spreadsheet.
import { stringify } from 'csv-stringify/sync'
import { json } from '../../output/text.js'
import { safe } from '../../session/format.js'
import type { SessionSteps, Step } from './index.js'

type LedgerRow = Step & { session: string } & Omit<SessionSteps, 'id' | 'outcome' | 'steps'>

const COLUMNS = `session label parent turn step attempt startedAt model promptTokens contextWindow windowPercent
  outputTokens cap capPercent reasoningTokens otherTokens ttftMs longestSilenceMs durationMs finish errorCode finding
  inferred calls line file harness simulated`.split(/\s+/)

const ROWS_AT_A_TIME = 500

function* batchesOf(sessions: readonly SessionSteps[]): Generator<LedgerRow[]> {
  for (const { id, label, parent, file, harness, simulated, steps } of sessions)
    for (let start = 0; start < steps.length; start += ROWS_AT_A_TIME)
      yield steps
        .slice(start, start + ROWS_AT_A_TIME)
        .map((step) => ({ session: id, label, parent, ...step, file, harness, simulated }))
}

/** What a log does not say is an empty cell. Text that a spreadsheet would run as a formula gets a leading quote. */
export function* csv(sessions: readonly SessionSteps[]): Generator<string> {
  yield stringify([COLUMNS])
  const cast = { string: safe, boolean: String }
  for (const rows of batchesOf(sessions)) yield stringify(rows, { columns: COLUMNS, escape_formulas: true, cast })
}

export function* ndjson(sessions: readonly SessionSteps[]): Generator<string> {
  for (const rows of batchesOf(sessions)) yield rows.map((row) => `${json(row)}\n`).join('')
}
