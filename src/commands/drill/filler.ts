// The synthetic text that the scripted model produces. Every line is numbered, so that no harness takes it for a loop
// and a misplaced piece changes the result. None of it holds a word that the model listens for.

const NOUNS = 'harbour lantern meadow orchard pebble quarry ribbon saddle thimble valley walnut'.split(' ')
const VERBS = 'faces follows guards joins marks meets passes'.split(' ')

const clause = (n: number): string =>
  `${NOUNS[n % NOUNS.length]} ${n} ${VERBS[n % VERBS.length]} ${NOUNS[(n * 7 + 3) % NOUNS.length]} ${n + 1}`

/** As much as takes `chars` characters inside a JSON string. */
function fill(chars: number, lineOf: (n: number) => string): string {
  let text = ''
  let left = Math.floor(chars)
  for (let n = 1; left > 0; n++) {
    let line = lineOf(n)
    const sizeOf = (): number => JSON.stringify(line).length - 2
    const fits = sizeOf() <= left
    while (sizeOf() > left) line = line.slice(0, -1)
    text += fits ? line : line + '_'.repeat(left - sizeOf())
    left = fits ? left - sizeOf() : 0
  }
  return text
}

/** With quotes, backslashes and characters beyond ASCII, which a careless join or decoder would damage. */
export const fileText = (chars: number): string =>
  `${fill(chars - 3, (n) => `row_${n} = "${clause(n)}"${n % 4 === 0 ? ' # café\\门 ok' : ''}\n`)};\n`

export const prose = (chars: number, noun: string): string => fill(chars, (n) => `${noun} ${n}: the ${clause(n)}. `)

export const ANSWER_START = 'FIRSTWORD'
export const ANSWER_END = 'LASTWORD'

export const answerText = (chars: number): string =>
  `${ANSWER_START} ${prose(chars - ANSWER_START.length - ANSWER_END.length - 3, 'Item')} ${ANSWER_END}.`

/** Arguments for the shell's `:`, which does nothing with them wherever they stop. */
export const idleWords = (chars: number): string => fill(chars, (n) => ` ${clause(n)}`)
