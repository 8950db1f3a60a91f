import { NotALog } from '../../logs/problems.js'
import type { Glance } from '../../logs/source.js'
import { asNumber, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader } from '../../session/session.js'

const NEWEST_FORMAT = 4

/** v0 and v1 count a fork's inherited events; later formats end them with a marker. */
export type Inherited = number | 'marked'

/** pi's header is like DSH's, but for the name of its time. */
const isPis = ({ timestamp, createdAt }: JsonObject): boolean => timestamp !== undefined && createdAt === undefined

export const isHeader = ({ type, id, version, ...rest }: JsonObject): boolean =>
  type === 'session' &&
  !isPis(rest) &&
  typeof id === 'string' &&
  Number.isInteger(version) &&
  (asNumber(version) ?? Infinity) <= NEWEST_FORMAT

/** Why a first line is no header that this release reads. */
export function refusal(text: string, line: number): InputError {
  const first = parseObject(text)
  if (first?.type !== 'session') {
    const cause = first
      ? 'is not a session header'
      : text.includes('\r')
        ? 'ends in CR, not LF'
        : 'is not a JSON object'
    // A broken header still shows that this is a log, and not some other file to pass over.
    return /"type": ?"session"/.test(text.slice(0, 200))
      ? new InputError(`the session header on line ${line} ${cause}`)
      : new NotALog(`not a session log: line ${line} ${cause}`)
  }
  if (isPis(first)) return new NotALog(`not a DSH session log: the header on line ${line} has no "createdAt"`)
  return typeof first.id === 'string' && typeof first.version === 'number' && first.version >= 0
    ? new InputError(`log format v${first.version} is not known; this release reads v0 to v${NEWEST_FORMAT}`)
    : new NotALog(`not a DSH session log: the header on line ${line} lacks a text "id" or a numeric "version"`)
}

export function readHeader(first: JsonObject): { header: SessionHeader; inherited: Inherited } {
  const parent = asString(first.parentSession)
  const inherited = first.isSeeded === true ? 'marked' : (asNumber(first.seedLength) ?? 0)
  const origin = first.origin === 'subagent' ? 'subagent' : parent === null && inherited === 0 ? 'root' : 'fork'
  const writer = { harness: 'dsh', harnessVersion: null, simulated: first.simulated === true } as const
  return {
    header: {
      id: first.id as string,
      ...writer,
      formatVersion: first.version as number,
      createdAt: asTime(first.createdAt),
      cwd: asString(first.cwd),
      parent,
      origin,
    },
    inherited,
  }
}

export function glance(first: JsonObject, last: JsonObject): Glance | null {
  const { header } = readHeader(first)
  const lastEventAt = asTime(last.time ?? last.time0)
  // Only its history says where a fork that names no parent came from.
  const isUnnamedFork = header.origin === 'fork' && header.parent === null
  return lastEventAt === null || isUnnamedFork || typeof last.type !== 'string' ? null : { header, lastEventAt }
}
