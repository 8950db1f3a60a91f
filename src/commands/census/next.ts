// What to run after a census: get the text back, stop it recurring, report it.
import { lstatSync } from 'node:fs'
import type { Census } from '../../census/census.js'
import { isCut } from '../../census/cost.js'
import { isPipe } from '../../logs/pipes.js'
import type { Page } from '../../output/page.js'
import { severityOf } from '../../output/severity.js'
import { command, pathArgument } from '../../output/text.js'
import type { Finding } from '../../session/finding.js'
import { weigher, worstFirst } from './ranking.js'

/** What the census was of. */
export interface Scope {
  /** The paths or ids under which these logs were found. */
  pathsTo(files: readonly string[]): readonly string[]
  filters: readonly string[]
}

type Step = [words: readonly string[], purpose: string]

const BY_SETTINGS = new Set(['output-cap', 'masked-truncation', 'summary-cut', 'stall'])
const BY_WINDOW = new Set(['window-filled', 'context-window-exceeded', 'compaction-loop'])
/** An error that ended a turn, or worse. */
const SERIOUS = 4

/** No command writes over what is there. */
function freeName(name: string): string {
  for (let count = 1; ; count++) {
    const candidate = count === 1 ? name : `${name}-${count}`
    if (!lstatSync(candidate, { throwIfNoEntry: false })) return candidate
  }
}

function stepsAfter(census: Census, { pathsTo, filters }: Scope): Step[] {
  const findings = worstFirst(
    census.sessions.flatMap((session) => session.findings),
    weigher(census),
  )
  const on = (some: readonly { file: string }[]): string[] => [
    ...pathsTo(some.map(({ file }) => file)).map(pathArgument),
    ...filters,
  ]
  const withText = census.losses.flatMap(({ chars, attempts }) => (chars > 0 ? attempts : []))
  const faults = findings.filter((finding) => isCut(finding) || severityOf(finding) >= SERIOUS)
  const steps: Step[] = []
  if (withText.length > 0)
    steps.push([
      ['salvage', ...on(withText), '--out', freeName('rescued')],
      'saves that text, with a prompt to finish it',
    ])
  const preventable = findings.find(({ kind }) => BY_SETTINGS.has(kind) || BY_WINDOW.has(kind))
  if (preventable) steps.push(preventionOf(preventable, on([preventable])))
  // The relay itself needs the provider's URL, which no log holds.
  if (findings.some((finding) => isCut(finding) && !BY_WINDOW.has(finding.kind)))
    steps.push([['relay', '--help'], 'shows how to run your harness so that a cut reply is made whole'])
  const closest = findings[0] ?? census.sessions.at(-1)
  if (steps.length === 0 && closest)
    steps.push([['steps', pathArgument(closest.file)], "shows one session's attempts against the cap and the window"])
  if (faults[0])
    steps.push([
      ['evidence', ...on([faults[0]]), '--out', freeName('evidence')],
      'writes an issue that is safe to post',
    ])
  return steps
}

const preventionOf = ({ kind, file }: Finding, scope: readonly string[]): Step =>
  BY_WINDOW.has(kind)
    ? [['context', pathArgument(file)], 'shows what filled the window']
    : [['tune', ...scope], 'weighs the caps and timeouts that would stop it recurring']

export function addNext(page: Page, census: Census, scope: Scope): void {
  page.gap()
  if (scope.pathsTo([]).some(isPipe))
    return page.text('A pipe cannot be read again: give a file, and the next commands are shown.')
  for (const [index, [words, purpose]] of stepsAfter(census, scope).entries()) {
    page.line(`${page.style.bold(index === 0 ? 'Next:' : 'Then:')} ${command(words)}`)
    page.text(page.style.dim(purpose), 'Next: '.length)
  }
}
