// Writes the copy of a JSON value, by allowlist. A key that is not listed is left out with all that it holds. A text
// keeps something, if only its size, only where a shape says so or when it is one of the harness's own words.
import { asNumber, asTime, type JsonObject } from '../../session/json.js'
import { KEYS, NUMBER_KEYS, WORDS, WORD_KEYS } from '../sharing/vocabulary.js'

/** Gives the copy of a text, which is in `owner`, as JSON. */
export type Rule = (text: string, owner: JsonObject) => string

/** A list has the shape of its items. */
export type Shape = Rule | Whole | { readonly [key: string]: Shape }

/** Gives the copy of a value of any type, as JSON. */
export class Whole {
  constructor(readonly write: (value: unknown, owner: JsonObject) => string) {}
}

const ANY_TEXT = '"x"'

type Writer = (value: unknown, owner: JsonObject) => string

/** How a key is written as an object's first, and as a later one. */
interface Field {
  first: string
  later: string
  write: Writer
}

const QUOTED_WORDS = new Map([...WORDS].map((word) => [word, `"${word}"`]))

export class ShapeWriter {
  private readonly writers = new Map<Shape | undefined, Writer>()

  /** `otherWord` is for a text in the place of one of the harness's words. */
  constructor(private readonly otherWord: Rule) {}

  write(value: unknown, shape?: Shape): string {
    const writer = this.writers.get(shape) ?? this.writers.set(shape, this.writerOf(shape, '')).get(shape)!
    return writer(value, {})
  }

  /** What a shape and a key allow is worked out once, and not for each value. */
  private writerOf(shape: Shape | undefined, key: string): Writer {
    if (shape instanceof Whole) return shape.write
    const numbers = NUMBER_KEYS.has(key)
    const text = typeof shape === 'function' ? shape : this.ruleFor(key)
    const fields = new Map<string, Field>()
    const fieldOf = (name: string): Field => {
      const write = this.writerOf(typeof shape === 'object' ? shape[name] : undefined, name)
      return fields.set(name, { first: `{"${name}":`, later: `,"${name}":`, write }).get(name)!
    }
    const write: Writer = (value, owner) => {
      if (typeof value === 'string') return text(value, owner)
      if (typeof value === 'number') return numbers && Number.isFinite(value) ? `${value}` : '0'
      if (typeof value !== 'object' || value === null) return String(value)
      let inside = ''
      if (Array.isArray(value)) {
        for (const item of value) inside = inside === '' ? write(item, owner) : `${inside},${write(item, owner)}`
        return `[${inside}]`
      }
      const object = value as JsonObject
      for (const name in object) {
        const field = fields.get(name) ?? (KEYS.has(name) ? fieldOf(name) : null)
        if (field) inside += (inside === '' ? field.first : field.later) + field.write(object[name], object)
      }
      return inside === '' ? '{}' : `${inside}}`
    }
    return write
  }

  private ruleFor(key: string): Rule {
    if (WORD_KEYS.has(key)) return (text, owner) => QUOTED_WORDS.get(text) ?? this.otherWord(text, owner)
    return NUMBER_KEYS.has(key)
      ? (text): string => String(asNumber(text) ?? asTime(text) ?? ANY_TEXT)
      : (): string => ANY_TEXT
  }
}
