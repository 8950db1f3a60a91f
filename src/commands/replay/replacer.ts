import escapeStringRegexp from 'escape-string-regexp'

/** Replaces each of `words` in a text, the longest first, in a time that does not grow with their number. */
export function replacer(words: readonly string[], replacement: (word: string) => string): (text: string) => string {
  if (words.length === 0) return (text) => text
  const known = new Set(words)
  const lengths = [...new Set(words.map(({ length }) => length))].sort((a, b) => b - a)
  const letters = escapeStringRegexp([...new Set(words.join('').split(''))].join(''))
  const replaceIn = (run: string): string => {
    let result = ''
    let done = 0
    for (let at = 0; at + lengths.at(-1)! <= run.length; at = Math.max(at + 1, done)) {
      const word = lengths.map((length) => run.slice(at, at + length)).find((part) => known.has(part))
      if (word === undefined) continue
      result += run.slice(done, at) + replacement(word)
      done = at + word.length
    }
    return result + run.slice(done)
  }
  const runs = new RegExp(`[${letters}]{${lengths.at(-1)},}`, 'g')
  return (text) => text.replace(runs, replaceIn)
}
