// The share of healthy text that leaves the fast path, in each generated home and in real recordings of its kind.
import { existsSync, statSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { parsedShare, slowShare } from './fast-path.js'
import { INPUTS, logsIn, type Home, type InputName } from './inputs.js'
import { tableOf } from './report.js'

const RECORDINGS: Partial<Record<InputName, string>> = {
  usual: 'recorded-v3',
  v4: 'recorded-v4',
  'pi-ai': 'recorded-pi-ai',
  v0: 'recorded',
  pi: 'others/pi/01-clean',
  codex: 'others/codex/01-clean',
  // None of its recordings is healthy.
  'qwen-code': 'none',
  'claude-code': 'others/claude-code/01-clean',
}

const bytesIn = (folder: string): number => logsIn(folder).reduce((sum, log) => sum + statSync(log).size, 0)

export async function shareRow({ name, folder }: Home): Promise<string[]> {
  if (!RECORDINGS[name]) return []
  const percentIn = async (path: string): Promise<string> => {
    if (!existsSync(path)) return 'absent'
    const share = await ('harness' in INPUTS[name] ? parsedShare([path], bytesIn(path)) : slowShare([path]))
    return `${(share * 100).toFixed(1)}%`
  }
  const recordings = fileURLToPath(new URL(`../../shared/corpus/${RECORDINGS[name]}`, import.meta.url))
  return [name, await percentIn(folder), await percentIn(recordings)]
}

export const shareReport = (rows: readonly string[][]): string =>
  tableOf(
    ['Off the fast path', 'Generated', 'Recorded'],
    rows.filter((row) => row.length > 0),
  )
