import type { LineFormat } from '../../logs/source.js'
import { asTime, type JsonObject } from '../../session/json.js'
import type { SessionHeader } from '../../session/session.js'

/** The last line can be a copy of an earlier one, and no sign of damage, so the file's own time counts too. */
export const glanceWith =
  (headerOf: (first: JsonObject) => SessionHeader): LineFormat['glance'] =>
  (first, last, modifiedAt) => {
    const header = headerOf(first)
    const time = asTime(last.timestamp)
    return time === null ? null : { header, lastEventAt: Math.max(time, modifiedAt, header.createdAt ?? 0) }
  }
