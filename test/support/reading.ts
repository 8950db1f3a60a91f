import { vi } from 'vitest'
import { findSources } from '../../src/census/sources.js'
import { Row } from '../../src/harnesses/dsh/row.js'

export const sourceOf = async (file) => (await findSources([file])).sources[0]

/** What `work` gives with the fast path switched off. */
export async function parsingEverything(work) {
  const skim = vi.spyOn(Row.prototype, 'skim').mockReturnValue(false)
  return work().finally(() => skim.mockRestore())
}

/** What `work` gives, with how many DSH rows it read, skimmed, and never parsed. */
export async function countingRows(work) {
  const skim = vi.spyOn(Row.prototype, 'skim')
  try {
    const result = await work()
    const skimmed = skim.mock.contexts.filter((_, index) => skim.mock.results[index].value)
    return {
      result,
      rows: skim.mock.calls.length,
      skimmed: skimmed.length,
      unparsed: skimmed.filter((row) => !row.parsed).length,
    }
  } finally {
    skim.mockRestore()
  }
}
