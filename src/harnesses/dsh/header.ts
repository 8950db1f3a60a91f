import { asNumber, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader } from '../../session/session.js'
import { NotALog } from '../../logs/problems.js'

const NEWEST_FORMAT = 4

/** v0 and v1 count a fork's inherited events; later formats end them with a marker. */
export type Inherited = number | 'marked'

export function readHeader(
  text: string,
  line: number,
): { header: SessionHeader; inherited: Inherited; record: JsonObject } {
  const first = parseObject(text)
  if (first?.type !== 'session') {
    const cause = first
      ? 'is not a session header'
      : text.includes('\r')
        ? 'ends in CR, not LF'
        : 'is not a JSON object'
    // A broken header still shows that this is a log, and not some other file to pass over.
    throw /"type": ?"session"/.test(text.slice(0, 200))
      ? new InputError(`the session header on line ${line} ${cause}`)
      : new NotALog(`not a session log: line ${line} ${cause}`)
  }
  const id = asString(first.id)
  const formatVersion = typeof first.version === 'number' ? asNumber(first.version) : null
  if (id === null || formatVersion === null)
    throw new NotALog(`not a DSH session log: the header on line ${line} lacks a text "id" or a numeric "version"`)
  if (formatVersion > NEWEST_FORMAT || !Number.isInteger(formatVersion))
    throw new InputError(`log format v${formatVersion} is not known; this release reads v0 to v${NEWEST_FORMAT}`)
  const parent = asString(first.parentSession)
  const inherited = first.isSeeded === true ? 'marked' : (asNumber(first.seedLength) ?? 0)
  const origin = first.origin === 'subagent' ? 'subagent' : parent === null && inherited === 0 ? 'root' : 'fork'
  const writer = { harness: 'dsh', harnessVersion: null, simulated: first.simulated === true } as const
  return {
    header: {
      id,
      ...writer,
      formatVersion,
      createdAt: asTime(first.createdAt),
      cwd: asString(first.cwd),
      parent,
      origin,
    },
    record: first,
    inherited,
  }
}
