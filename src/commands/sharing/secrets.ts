// Masks credentials. Secretlint knows the services' own formats; the patterns here catch keys of no known format,
// DeepSeek's among them, and the rest of a key whose start was cut off.
import type { SecretLintCoreConfig } from '@secretlint/types'

/** Forms that no id, model or file name has by chance. */
const KEYS = [
  /(?<![A-Za-z\d])(?:sk|rk|gh[pousr]|github_pat|glpat|hf|npm|xox[a-z])[-_](?=[\w-]{0,200}?(?=[A-Za-z]{0,200}\d)[A-Za-z\d]{16})[\w-]+/dg,
  /(?<![A-Za-z\d])(?:(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d])|AIza[\w-]{35}|eyJ[\w-]{8,2000}\.eyJ[\w.-]+)/dg,
  /(?:passw(?:or)?d|secret|token|key)=(?<secret>[^\s&/\\]+)/dgi,
]

const UNBRANDED = [
  ...KEYS,
  /\bsk-[\w-]{16,}/dg,
  /\b(?:Bearer|Basic) +(?<secret>[\w.~+/=-]{12,})/dg,
  /:\/\/[^\s:/@]{0,100}:(?<secret>[^\s@/]{1,200})@/dg,
  /(?:passw(?:or)?d|pwd|secret|token|credentials?|(?:api|access|private|secret)[_-]?key|密码|密钥)["']? *[:=：] *(?<secret>"[^"\n]+|'[^'\n]+|[^\s"']+)/dgi,
  /(?<![\w+/=-])(?=[\w+/=-]*\d)(?=[\w+/=-]*?[A-Za-z\d]{20})[\w+/=-]{32,}/dg,
]

type Range = readonly [start: number, end: number]

async function loadLinter(): Promise<(text: string) => Promise<Range[]>> {
  const [{ lintSource }, { rules }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ])
  // With the comment filter, text in a log could switch the other rules off.
  const scanners = rules.filter(({ meta }) => !meta.id.endsWith('filter-comments'))
  const config = { rules: scanners.map((rule) => ({ id: rule.meta.id, rule })) } as SecretLintCoreConfig
  return async (content) => {
    const source = { content, filePath: 'text', contentType: 'text' } as const
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } })
    return messages.map(({ range }) => range)
  }
}

let linter: ReturnType<typeof loadLinter> | undefined

/** No service's key fits in a text without a run this long, and most labels have none. */
const MAY_HOLD_KEY = /[!-~]{16}/

/** The text with an asterisk for each character of a secret. */
export async function maskSecrets(text: string): Promise<string> {
  const ranges = MAY_HOLD_KEY.test(text) ? await (await (linter ??= loadLinter()))(text) : []
  return starred(text, UNBRANDED, ranges)
}

/** For a name or a path, where a long run of letters and digits is usual and no sign of a secret. */
export const maskKeys = (text: string): string => starred(text, KEYS, [])

function starred(text: string, patterns: readonly RegExp[], ranges: Range[]): string {
  for (const pattern of patterns)
    for (const { indices } of text.matchAll(pattern)) ranges.push(indices!.groups?.secret ?? indices![0]!)
  if (ranges.length === 0) return text
  const units = text.split('')
  for (const [start, end] of ranges) units.fill('*', start, end)
  return units.join('')
}
