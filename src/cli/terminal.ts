import { once } from 'node:events'
import { Page } from '../render/page.js'
import { json } from '../render/text.js'
import { zoneOf, type OutputFlags } from './flags.js'

const PIPED_WIDTH = 100
const PROGRESS_EVERY_MS = 100

export function newPage(flags: OutputFlags): Page {
  const { stdout, env } = process
  const width = (stdout.isTTY && stdout.columns) || Number(env.COLUMNS) || PIPED_WIDTH
  const color =
    !env.NO_COLOR && (env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stdout.isTTY === true && stdout.hasColors())
  return new Page({ width, color, zone: zoneOf(flags) })
}

export async function print(text: string | Page): Promise<void> {
  if (!process.stdout.write(String(text))) await once(process.stdout, 'drain')
}

export const printJson = (document: unknown): Promise<void> => print(`${json(document, 2)}\n`)

/** Runs `work` with a count of the logs read on standard error, if that is a terminal, and erases it afterwards. */
export async function withProgress<Result>(
  work: (onProgress: (done: number, total: number) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process
  let shownAt = performance.now()
  let shown = false
  try {
    return await work((done, total) => {
      if (performance.now() - shownAt < PROGRESS_EVERY_MS || !stderr.isTTY) return
      shownAt = performance.now()
      shown = true
      stderr.write(`\rReading logs: ${done} of ${total}`)
    })
  } finally {
    if (shown) stderr.write('\r\x1b[K')
  }
}
