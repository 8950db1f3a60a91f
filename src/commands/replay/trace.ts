// The engine's events, one to a line.
import type { CallFate } from '../../engine/events.js'
import type { Page } from '../../output/page.js'
import { duration, number, plural, safe } from '../../session/format.js'
import type { TraceEntry } from './report.js'

const FATES: Readonly<Record<CallFate, string>> = {
  ran: 'runs',
  repaired: 'runs half-sent, its arguments closed for it',
  staged: 'is added to the staged file',
  refused: 'does not run, and the model is told',
  dropped: 'is dropped, and no one is told',
}

const TIME_WIDTH = 10
const SHOWN_TAIL_CHARS = 60

/** A notice quotes 1,200 characters of what was cut; their end is enough here. */
const shortened = (notice: string): string =>
  notice.replace(/\n<tail>(.*)<\/tail>$/s, (_, tail: string) =>
    tail.length > SHOWN_TAIL_CHARS ? ` <tail>…${tail.slice(-SHOWN_TAIL_CHARS)}</tail>` : ` <tail>${tail}</tail>`,
  )

function wordsFor(event: TraceEntry): string {
  switch (event.type) {
    case 'request':
      return `request, cap ${number(event.maxTokens)}`
    case 'response':
      return `response: ${event.finish}, ${number(event.usage?.outputTokens ?? null)} tokens${event.cut ? `, cut (${event.cut})` : ''}`
    case 'fault':
      return `fault (${event.fault.kind}): ${event.fault.message}`
    case 'retry': {
      const calls = event.discardedCalls.length > 0 ? `, ${plural(event.discardedCalls.length, 'call')} discarded` : ''
      const wait = event.delayMs > 0 ? ` after ${duration(event.delayMs)}` : ''
      return `${event.keepText ? 'continue' : 'resend'}${wait} (${event.reason})${calls}`
    }
    case 'call':
      return `${event.name} (${plural(event.argumentChars, 'character')}) ${FATES[event.fate]}${event.failed && event.fate === 'ran' ? ', and fails' : ''}`
    case 'notice':
      return `notice: ${shortened(event.text).replaceAll('\n', '\\n')}`
    case 'compaction':
      return `compaction to ${number(event.promptTokens)} tokens`
    case 'end':
      return `end: ${event.outcome}`
  }
}

export function addTrace(page: Page, trace: readonly TraceEntry[], estimated: boolean): void {
  for (const event of trace) {
    const time = `${estimated && event.atMs > 0 ? '~' : ''}${(event.atMs / 1000).toFixed(1)} s`
    const words = safe(wordsFor(event))
    const indent = 4 + Math.max(0, TIME_WIDTH - time.length)
    page.text(`${page.style.dim(time)} ${words}`, indent, time.length + 1)
  }
}
