import { once } from 'node:events'
import { Info } from 'luxon'
import { InputError } from '../session/session.js'
import { Page } from './page.js'
import { writeOut } from './stdout.js'
import { jsonParts } from './text.js'

export interface OutputFlags {
  json?: boolean
  tz?: string
}

export function zoneOf({ tz }: OutputFlags): string | undefined {
  const zone = tz?.replace(/^[+-]/, 'UTC$&')
  if (zone === undefined || Info.normalizeZone(zone).isValid) return zone
  throw new InputError(
    `--tz: "${tz}" is not a time zone; give a name such as Asia/Shanghai, or an offset such as +08:00`,
  )
}

const PIPED_WIDTH = 100

export function newPage(flags: OutputFlags): Page {
  const { stdout, env } = process
  const width = (stdout.isTTY && stdout.columns) || Number(env.COLUMNS) || PIPED_WIDTH
  const color =
    !env.NO_COLOR && (env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stdout.isTTY === true && stdout.hasColors())
  return new Page({ width, color, zone: zoneOf(flags) })
}

export async function print(text: string | Page): Promise<void> {
  for (const part of typeof text === 'string' ? [text] : text.parts)
    if (!writeOut(part)) await once(process.stdout, 'drain')
}

const BATCH_CHARS = 1 << 16

export async function printJson(document: object): Promise<void> {
  let batch = ''
  for (const part of jsonParts(document)) {
    if ((batch += part).length < BATCH_CHARS) continue
    await print(batch)
    batch = ''
  }
  return print(`${batch}\n`)
}
