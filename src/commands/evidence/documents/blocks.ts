// What a document is made of, before it becomes Markdown or HTML. Text from a log is only ever a `Code` or a
// `Listing`, so each format has two places in which to keep it inert.

export interface Code {
  code: string
  /** It is words, which a page need not set as code. */
  prose?: boolean
}

export interface Badge {
  badge: string
  tone: Tone
}

export type Tone = 'bad' | 'window' | 'error' | 'good' | 'doubt' | 'plain'
export type Part = string | Code | Badge
export type Text = Part | readonly Text[]

export interface Table {
  type: 'table'
  /** Columns of figures are set to the right. */
  columns: { title: Text; figures?: boolean }[]
  /** Each cell is a list of lines. */
  rows: (readonly Text[])[][]
}

export interface Listing {
  type: 'listing'
  text: string
}

export type DocumentBlock =
  { type: 'paragraph' | 'note'; text: Text } | { type: 'list'; items: Text[] } | Table | Listing

export const code = (text: string): Code => ({ code: text })

/** A template whose values keep their kind. */
export const t = (strings: TemplateStringsArray, ...values: (Text | number)[]): Text =>
  strings.flatMap((string, index) => [
    string,
    typeof values[index] === 'number' ? String(values[index]) : (values[index] ?? ''),
  ])

export const joined = (texts: readonly Text[], separator: string): Text =>
  texts.map((text, index) => (index === 0 ? text : [separator, text]))

const MOST_NAMED = 4

export const some = (texts: readonly Text[], separator: string = ', '): Text =>
  joined([...texts.slice(0, MOST_NAMED), ...(texts.length > MOST_NAMED ? ['…'] : [])], separator)

export const partsOf = (text: Text): Part[] => (isList(text) ? text.flatMap(partsOf) : [text])

const isList = (text: Text): text is readonly Text[] => Array.isArray(text)

export const plainText = (text: Text): string =>
  partsOf(text)
    .map((part) => (typeof part === 'string' ? part : 'code' in part ? part.code : part.badge))
    .join('')

export const paragraph = (text: Text): DocumentBlock => ({ type: 'paragraph', text })
export const note = (text: Text): DocumentBlock => ({ type: 'note', text })
export const bullets = (items: Text[]): DocumentBlock[] => (items.length > 0 ? [{ type: 'list', items }] : [])
export const listing = (text: string): DocumentBlock => ({ type: 'listing', text })

/** None if it has no rows. `figures` are the keys of the columns that hold those. */
export function tableOf<Key extends string>(
  titles: Record<Key, string>,
  rows: Table['rows'],
  figures: readonly NoInfer<Key>[] = [],
): DocumentBlock[] {
  const columns = (Object.keys(titles) as Key[]).map((key) => ({ title: titles[key], figures: figures.includes(key) }))
  return rows.length > 0 ? [{ type: 'table', columns, rows }] : []
}

/** The items that apply. */
export const present = <Item>(...items: (Item | false | null | undefined)[]): Item[] =>
  items.filter((item): item is Item => item !== false && item !== null && item !== undefined)
