// A change as a diff that is safe to show. Settings may hold keys anywhere, so it shows only what is known to be none.
import { FILE_HEADERS_ONLY, createTwoFilesPatch } from 'diff'
import { isPair, visit, type Scalar } from 'yaml'
import { documentOf } from './file.js'

const HIDDEN = '…'
const CONTEXT_LINES = 2
const NAMING_KEYS = new Set<unknown>(['id', 'provider', 'model'])
const LIMIT_KEY = /(?:Tokens|Ms|Window|Ratio)$/
const WORDS = /^[a-z]{1,24}(?:-[a-z]{1,24}){0,3}$/i

/** `names` are those on the way to a changed key. */
function isShown(node: Scalar, parent: unknown, names: ReadonlySet<string>): boolean {
  const text = String(node.value)
  if (!isPair<Scalar, Scalar | null>(parent)) return false
  if (parent.key === node) return names.has(text) || (parent.value !== null && WORDS.test(text))
  if (typeof node.value === 'number') return LIMIT_KEY.test(String(parent.key?.value))
  return NAMING_KEYS.has(parent.key?.value) && (names.has(text) || WORDS.test(text))
}

/** Line for line, with comments and other values hidden. */
function masked(stored: string, names: ReadonlySet<string>): string {
  const text = stored.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n')
  const withoutComments = (gap: string): string => gap.replace(/#[^\n]*/g, `# ${HIDDEN}`)
  let [shown, done] = ['', 0]
  visit(documentOf(text), {
    Scalar(_, node, ancestors) {
      const [start, end] = node.range!
      const source = text.slice(start, end)
      const isPlain = !source.includes('\n') && isShown(node, ancestors.at(-1), names)
      shown += withoutComments(text.slice(done, start)) + (isPlain ? source : source.replace(/\S[^\n]*/g, HIDDEN))
      done = end
    },
  })
  return shown + withoutComments(text.slice(done))
}

export function maskedDiff(path: string, before: string | null, after: string, names: ReadonlySet<string>): string {
  const [old, changed] = [masked(before ?? '', names), masked(after, names)]
  const options = { context: CONTEXT_LINES, headerOptions: FILE_HEADERS_ONLY }
  return createTwoFilesPatch(before === null ? '/dev/null' : path, path, old, changed, undefined, undefined, options)
}
