// Server-sent events, read and written.
import { createParser } from 'eventsource-parser'
import type { JsonObject } from '../session/json.js'
import type { WireEvent } from './codec.js'

export const COMMENT = ': keep-alive\n\n'

export const namedEvent = (type: string, data: JsonObject = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`

/** An event, or with null a comment, and its `text` as it can be sent on. */
export interface Arrival {
  event: WireEvent | null
  text: string
}

/** Gives a function from each run of bytes, and then from null, to what it completes. It throws past `longestEvent`. */
export function eventReader(longestEvent?: number): (bytes: Uint8Array | null) => Arrival[] {
  const decoder = new TextDecoder()
  const arrivals: Arrival[] = []
  const field = (name: string, value?: string): string => (value === undefined ? '' : `${name}: ${value}\n`)
  const parser = createParser({
    maxBufferSize: longestEvent,
    onEvent(event) {
      const data = field('data', event.data.replaceAll('\n', '\ndata: '))
      arrivals.push({ event, text: `${field('id', event.id)}${field('event', event.event)}${data}\n` })
    },
    onComment: (comment) => arrivals.push({ event: null, text: `: ${comment}\n\n` }),
    onError(error) {
      if (error.type === 'max-buffer-size-exceeded') throw error
    },
  })
  return (bytes) => {
    // Some servers leave out the blank line after their last event.
    parser.feed(bytes ? decoder.decode(bytes, { stream: true }) : '\n\n')
    return arrivals.splice(0)
  }
}
