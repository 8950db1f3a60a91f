// What a log shows of the summary's cap: only a summary that was whole records it.
import { fileSource } from '../../../logs/read.js'
import { asNumber } from '../../../session/json.js'
import { dshFormat } from '../reader.js'

/** That of the last such summary up to the end of the turn that holds `line`, since a later turn may be a new run. */
export async function loggedSummaryCap(file: string, line: number): Promise<number | null> {
  let [cap, isOver]: [number | null, boolean] = [null, false]
  const format = dshFormat({
    onRow(row) {
      isOver ||= row.line > line && row.type === 'turn/start'
      if (!isOver && row.type === 'other' && row.event.type === 'compaction/summary') cap = asNumber(row.data.maxTokens)
    },
  })
  await fileSource(file, true, []).read(() => ({ attempt: (): void => {} }), { format })
  return cap
}
