// Filler in which the phrases that a rule looks for still stand.
import { noise, noiseFor } from './filler.js'

/** How far a pattern looks beyond its match: most of them, and any. */
const CONTEXT_CHARS = [1, 100]
const MOST_REMEMBERED = 1000

interface Pattern {
  global: RegExp
  sticky: RegExp
  /** What it needs of matches that it has had, since common words come often. */
  known: Map<string, string>
}

export class Phrases {
  private readonly patterns: Pattern[]

  constructor(patterns: readonly RegExp[]) {
    this.patterns = patterns.map(({ source, flags }) => {
      const own = flags.replace(/[gy]/g, '')
      return { global: new RegExp(source, `${own}g`), sticky: new RegExp(source, `${own}y`), known: new Map() }
    })
  }

  /** What each pattern needs of its matches stays where it is, on the line that it was on. */
  keptIn(text: string): string {
    const matches = this.patterns.flatMap((pattern) =>
      [...text.matchAll(pattern.global)].map(({ 0: { length }, index }) => ({ index, end: index + length, pattern })),
    )
    if (matches.length === 0) return noiseFor(text)
    const units = noise(text.trimEnd().length).padEnd(text.length).split('')
    let lineEnd = 0
    for (const { index, end } of matches.sort((a, b) => a.index - b.index)) {
      for (const beside of [index - 1, end]) if (/\W/.test(text[beside] ?? '')) units[beside] = ' '
      if (lineEnd >= 0 && lineEnd < end) lineEnd = text.indexOf('\n', end)
      if (lineEnd > 0) units[lineEnd] = '\n'
    }
    for (const { index, end } of matches) units.fill('x', index, end)
    for (const { index, end, pattern } of matches) {
      const { start, kept } = neededAround(text, index, end, pattern)
      for (let at = 0; at < kept.length; at++) {
        const isBlanked = kept[at] === 'x' || (kept[at] === ' ' && !/[jqxz]/.test(units[start + at]!))
        if (!isBlanked) units[start + at] = kept[at]!
      }
    }
    return units.join('')
  }
}

function neededAround(
  text: string,
  index: number,
  end: number,
  { sticky, known }: Pattern,
): { start: number; kept: string } {
  if (known.size > MOST_REMEMBERED) known.clear()
  for (const context of CONTEXT_CHARS) {
    const start = Math.max(0, index - context)
    const part = text.slice(start, end + context)
    const key = `${index - start} ${end - index} ${part}`
    const kept = known.get(key) ?? known.set(key, needed(part, index - start, end - index, sticky)).get(key)!
    if (kept !== '') return { start, kept }
  }
  return { start: index, kept: '' }
}

/**
 * `text` with an `x` for each character, or else a space, for which that gives the same match at `index`. Empty if
 * there is no such match.
 */
function needed(text: string, index: number, length: number, sticky: RegExp): string {
  const matches = (candidate: string): boolean => {
    sticky.lastIndex = index
    return sticky.exec(candidate)?.[0].length === length
  }
  let kept = text
  const blank = (from: number, to: number, unit: string): boolean => {
    const candidate = kept.slice(0, from) + unit.repeat(to - from) + kept.slice(to)
    return matches(candidate) && Boolean((kept = candidate))
  }
  const blankAll = (from: number, to: number): void => {
    if (blank(from, to, 'x')) return
    if (to - from === 1) return void blank(from, to, ' ')
    blankAll(from, (from + to) >> 1)
    blankAll((from + to) >> 1, to)
  }
  if (text === '' || !matches(text)) return ''
  blankAll(0, text.length)
  return kept
}
