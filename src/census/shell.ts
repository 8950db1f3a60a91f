// What a shell command may have written. Commands leave no record of that, so this errs towards "may".
import { parse, type ParseEntry } from 'shell-quote'
import { fileName } from './paths.js'

export interface ShellEffects {
  /** File names that it may write. */
  names: string[]
  /** File names that it runs. */
  scripts: string[]
  /** Where it redirects output, as spelled. */
  outputs: string[]
  /** It unpacks, patches or copies files that it does not name. */
  bulk: boolean
}

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/))

/** These cannot put content into a file that they are given. */
const READERS = setOf(`ls dir cat type head tail wc grep egrep rg stat file test [ [[ echo printf diff cmp cd pwd mkdir
  chmod rm du tree which sha256sum md5sum less more nl od xxd cut jq realpath dirname basename pytest shellcheck
  get-content get-childitem get-item test-path select-string`)
const GIT_READERS = setOf('status diff log show add commit ls-files blame grep')
const GIT_BULK = setOf('apply am checkout switch restore reset stash merge rebase pull cherry-pick revert')
const BULK = setOf('tar unzip 7z patch rsync expand-archive')
const INTERPRETER = /^(?:python[\d.]*|node|tsx|deno|bun|bash|sh|zsh|ruby|perl|pwsh)$/
const KEYWORDS = setOf('if then else elif while until do ! { sudo time')
const NAME_BREAK = /[\s'"`=,;:()<>|&[\]{}]+/

export function shellEffects(command: string): ShellEffects {
  const effects: ShellEffects = { names: [], scripts: [], outputs: [], bulk: false }
  for (const line of command.replace(/\\\r?\n/g, ' ').split('\n')) {
    let words: string[] = []
    let redirecting = false
    for (const entry of entriesOf(line)) {
      const word = typeof entry === 'string' ? entry : 'pattern' in entry ? entry.pattern : null
      const operator = word === null && typeof entry === 'object' && 'op' in entry ? entry.op : ''
      if (word !== null) (redirecting ? effects.outputs : words).push(word)
      else if (!/[<>]/.test(operator)) words = addProgram(effects, words)
      redirecting = operator === '>' || operator === '>>'
    }
    addProgram(effects, words)
  }
  effects.outputs = effects.outputs.filter((output) => !output.startsWith('/dev/'))
  effects.names = [...effects.names, ...effects.outputs.map(fileName)]
  return effects
}

function entriesOf(line: string): ParseEntry[] {
  try {
    // A backslash before a letter is a Windows path far more often than it is an escape.
    return parse(line.replace(/\\(?=\w)/g, '/'), (variable) => `$${variable}`)
  } catch {
    return ['unparsed', line]
  }
}

/** Returns the empty word list that the next program starts with. */
function addProgram(effects: ShellEffects, words: readonly string[]): string[] {
  const [first = '', ...args] = words.slice(
    Math.max(
      0,
      words.findIndex((word) => !KEYWORDS.has(word)),
    ),
  )
  const program = fileName(first)
  const hasFlag = (flag: RegExp): boolean => args.some((arg) => flag.test(arg))
  const reads =
    READERS.has(program) ||
    (program === 'git' && GIT_READERS.has(args[0] ?? '')) ||
    (program === 'sed' && !hasFlag(/^-\w*i|^--in-place/)) ||
    (program === 'find' && !hasFlag(/^-(?:exec|ok|fprint)/))
  if (reads && !hasFlag(/\$\(|`/)) return []
  const runsScript = INTERPRETER.test(program) && !hasFlag(/^-\w*[ceip]$|^--eval/)
  const script = runsScript ? args.find((arg) => !arg.startsWith('-')) : /^[\w./~-]*\/[\w.-]+$/.test(first) && first
  if (script) effects.scripts.push(fileName(script))
  if (program === 'tee') effects.outputs.push(...args.filter((arg) => !arg.startsWith('-')))
  for (const word of words) if (word !== script) for (const name of namesIn(word)) effects.names.push(name)
  effects.bulk ||=
    BULK.has(program) ||
    (program === 'git' && GIT_BULK.has(args[0] ?? '')) ||
    ((program === 'cp' || program === 'mv') && hasFlag(/^-\w*[rRa]|\*|\/$/))
  return []
}

/** Everything in the text that could be a file's name. */
export const namesIn = (text: string): string[] => [text, ...text.split(NAME_BREAK)].map(fileName)
