// What a log shows of the summary's cap: only a summary that was whole records it.
import { asNumber } from '../../../session/json.js'
import { readLog } from '../../../logs/read.js'

/** That of the last such summary up to the end of the turn that holds `line`, since a later turn may be a new run. */
export async function loggedSummaryCap(file: string, line: number): Promise<number | null> {
  let [cap, isOver]: [number | null, boolean] = [null, false]
  await readLog(file, () => ({ attempt: (): void => {} }), {
    onDshRow(row) {
      isOver ||= row.line > line && row.type === 'turn/start'
      if (!isOver && row.type === 'other' && row.event.type === 'compaction/summary') cap = asNumber(row.data.maxTokens)
    },
  })
  return cap
}
