// Filler in which the phrases that a rule looks for still stand.
import { noise, noiseFor } from './filler.js'

/** How far a pattern may look beyond its match. */
const CONTEXT_CHARS = 100

export class Phrases {
  private readonly patterns: { global: RegExp; sticky: RegExp }[]

  constructor(patterns: readonly RegExp[]) {
    this.patterns = patterns.map(({ source, flags }) => {
      const own = flags.replace(/[gy]/g, '')
      return { global: new RegExp(source, `${own}g`), sticky: new RegExp(source, `${own}y`) }
    })
  }

  /** What each pattern needs of its matches stays where it is, on the line that it was on. */
  keptIn(text: string): string {
    const matches = this.patterns.flatMap(({ global, sticky }) =>
      [...text.matchAll(global)].map(({ 0: { length }, index }) => ({ index, end: index + length, sticky })),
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
    for (const { index, end, sticky } of matches) {
      const start = Math.max(0, index - CONTEXT_CHARS)
      const kept = needed(text.slice(start, end + CONTEXT_CHARS), index - start, end - index, sticky)
      for (let at = 0; at < kept.length; at++) {
        const isBlanked = kept[at] === 'x' || (kept[at] === ' ' && !/[jqxz]/.test(units[start + at]!))
        if (!isBlanked) units[start + at] = kept[at]!
      }
    }
    return units.join('')
  }
}

/** `text` with an `x` for each character, or else a space, for which that gives the same match at `index`. */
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
