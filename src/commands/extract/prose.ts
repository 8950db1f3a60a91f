// The filler for reasoning and answers. It keeps only what shows how the response ended.
import { readArguments } from '../../session/arguments.js'
import { textStopsShort } from '../../session/cut.js'
import { markupIn, type MarkupPart } from '../../session/markup.js'
import type { Call } from '../../session/reply.js'
import { actionOf } from '../../session/tools.js'
import { fillArguments, fillJson, type Wrapper } from './arguments.js'
import type { Disguise } from './disguise.js'
import { isBlank, noise, noiseFor, type Filler } from './filler.js'
import { withLoop } from './loops.js'
import { ValueFiller, unrolled } from './values.js'

export const fillReasoning = (text: string): string => (isBlank(text) ? text : withLoop(text, noiseFor(text)))

export function fillAnswer(text: string, cwd: string | null, disguise: Disguise): string {
  const markup = markupIn(text)
  const visible = fillVisible(text.slice(0, markup?.start), disguise.filler)
  return markup ? visible + fillMarkup(text, markup, cwd, disguise) : visible
}

const FENCE = '```'

/** It has the same blanks at either end, and ends in a code fence or with a sentence if the text does. */
function fillVisible(text: string, filler: Filler): string {
  const inner = text.trim()
  if (inner === '') return text
  const start = text.length - text.trimStart().length
  const sign = textStopsShort({ text, calls: [] })
  const head = sign === 'text-in-open-fence' ? FENCE : ''
  const before = head ? '\n'.repeat(start) : text.slice(0, start)
  const filled = filler.text(inner, head, sign === null ? '.' : '').slice(0, inner.length)
  return withLoop(text, before + filled + text.slice(start + inner.length), start + (head.length || 1))
}

const MARKUP_WORD = /^(?:tool_calls?|function_calls|calls|invoke|function|parameter|name|string|true|false|DSML)$/

/** The tags stay, since which dialect a server failed to parse is the point. */
const fillTags = (tags: string): string =>
  tags
    .replace(/[^<>/="|｜:\s]+/g, (word) => (MARKUP_WORD.test(word) ? word : 'x'.repeat(word.length)))
    .replace(/x[x ]*x/g, (words) => 'x'.repeat(words.length))

const WRAPPER_KEYS = new Set(['name', 'arguments', 'parameters'])

function fillMarkup(
  text: string,
  { start, calls, parts }: { start: number; calls: Call[]; parts: MarkupPart[] },
  cwd: string | null,
  disguise: Disguise,
): string {
  const { filler, names } = disguise
  const toolFor = (name: string): string => {
    const shown = names.of('tool', name)
    return shown.length === name.length ? shown : noise(name.length)
  }
  const valuesOf = calls.map(
    ({ name, arguments: args }) => new ValueFiller(actionOf(name, readArguments(args)), cwd, disguise),
  )
  const pieces: string[] = []
  let at = start
  let key = ''
  for (const { role, call, start: from, text: part } of parts) {
    const values = valuesOf[call]!
    const wrapper: Wrapper = (own, under) => {
      if (under === null) return WRAPPER_KEYS.has(own) ? own : filler.word(own)
      if (under === 'name') return toolFor(own)
      return WRAPPER_KEYS.has(under) ? fillArguments(calls[call]!.name, own, cwd, disguise) : filler.text(own)
    }
    const fillers = {
      name: (): string => toolFor(part),
      key: (): string => values.key((key = part)),
      value: (): string => values.whole(part, key),
      open: (): string => unrolled(part, values.open(part, key)),
      json: (): string => fillJson(part, values, wrapper),
    }
    const filled = fillers[role]()
    // What a stand-in is shorter by goes before its parameter's tag, which is the last one before its key.
    if (role === 'value' && filled.length < part.length)
      pieces[pieces.length - 2] = pieces.at(-2)!.replace(/<[^<]*$/, `${' '.repeat(part.length - filled.length)}$&`)
    pieces.push(fillTags(text.slice(at, from)), filled)
    at = from + part.length
  }
  return pieces.join('') + fillTags(text.slice(at))
}
