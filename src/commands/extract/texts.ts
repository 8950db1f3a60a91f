// What is kept of errors, notices and results: the words that some rule looks for, and no others.
import { RULES } from '../../diagnoses/index.js'
import { COMMAND_NOT_DONE } from '../../harnesses/dsh/index.js'
import { PATCH_IN_DOUBT, PATCH_STOPPED } from '../../harnesses/dsh/runs.js'
import type { Finding } from '../../session/finding.js'
import { NOTICE_WORDS, OUTPUT_LIMIT, aboutResponse, tellsOfCut } from '../../session/notice.js'
import { USUAL_TOOLS, kindOfTool, type ToolKind } from '../../session/tools.js'
import { WINDOW } from '../check/criteria.js'
import { wordsPattern } from '../sharing/masking.js'
import type { Names } from '../sharing/stand-ins.js'
import { ERROR_PHRASES, NOTICE_PHRASES } from '../sharing/vocabulary.js'
import { noiseFor } from './filler.js'
import { Phrases } from './phrases.js'

/** The rule needs only that the code is not zero, and a reader wants to see it. */
const EXIT_CODE = /\[exit code: \d{1,3}\](?=\s*$)/
const OUTCOMES = [COMMAND_NOT_DONE, EXIT_CODE, PATCH_STOPPED, PATCH_IN_DOUBT, ...NOTICE_PHRASES]

/** The call that a result is for. */
export interface Answered {
  id: unknown
  tool: string
  failed: boolean
}

const kindOf = (tool: string): ToolKind => kindOfTool(tool, USUAL_TOOLS)

const anyOf = (sources: readonly (string | number)[]): string => `(?:${[...new Set(sources)].join('|') || '(?!)'})`

export class KeptTexts {
  private readonly errors: Phrases
  private readonly reports: Phrases
  private readonly notices: Phrases
  private readonly outcomes = new Phrases(OUTCOMES)
  /** Of the calls that have a finding: their ids, and their tools in lower case with how each is shown. */
  private readonly ids: Set<unknown>
  private readonly tools: Map<string, string>
  private readonly mentioned: RegExp
  private readonly hasCommands: boolean

  constructor(findings: readonly Finding[], names: Names) {
    const calls = findings.flatMap((finding) => finding.calls)
    this.ids = new Set(calls.map(({ id }) => id))
    this.tools = new Map(calls.flatMap(({ name }) => (name ? [[name.toLowerCase(), names.of('tool', name)]] : [])))
    this.mentioned = wordsPattern(
      [...this.tools].flatMap(([name, shown]) => (name === shown.toLowerCase() ? [] : name)),
    )
    this.hasCommands = calls.some(({ name }) => kindOf(name) === 'command')

    const figures = RULES.flatMap((rule) => {
      const own = rule.figure
        ? findings.filter(({ kind, diagnoses }) =>
            'name' in rule ? diagnoses.includes(rule.name) : kind === rule.kind,
          )
        : []
      return own.flatMap((finding) => rule.figure!(finding) ?? [])
    })
    const figure = new RegExp(String.raw`(?<![\w.-])${anyOf(figures)}(?![\w-])`)
    this.errors = new Phrases([...new Set(RULES.flatMap(({ phrases }) => phrases ?? [])), ...ERROR_PHRASES, figure])

    const caps = anyOf(findings.flatMap(({ cap }) => (cap === null ? [] : [...String(cap)].join(',?'))))
    const capInTokens = new RegExp(String.raw`\b${caps}[ -](?:output )?token`)
    const named = findings.length > 0 ? [OUTPUT_LIMIT, WINDOW, capInTokens, wordsPattern([...this.tools.values()])] : []
    this.reports = new Phrases([...OUTCOMES, ...named])
    this.notices = new Phrases([...OUTCOMES, ...named, ...NOTICE_WORDS])
  }

  error(text: string): string {
    return this.errors.keptIn(text)
  }

  /** What the harness, a plugin or a child told the model. Without their context, words can say more than they did. */
  notice(text: string): string {
    const renamed = text.replace(this.mentioned, (name) => this.tools.get(name.toLowerCase()) ?? '')
    if (tellsOfCut(text)) return this.notices.keptIn(renamed)
    const filled = this.reports.keptIn(renamed)
    return tellsOfCut(filled) ? this.reports.keptIn(aboutResponse(renamed)) : filled
  }

  /** As JSON. Results are much of a log, so only those that a rule reads are searched. */
  result({ id, tool, failed }: Answered, text: string): string {
    const kind = kindOf(tool)
    if (kind === 'delegate' || (this.ids.has(id) && tellsOfCut(text))) return JSON.stringify(this.notice(text))
    const isRead = failed || tool === 'apply_patch' || (kind === 'command' && this.hasCommands)
    return isRead ? JSON.stringify(this.outcomes.keptIn(text)) : `"${noiseFor(text)}"`
  }
}
