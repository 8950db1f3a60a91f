// Sends a gate's results to the reporters that were asked for, and sets the exit status.
import { appendFileSync, statSync } from 'node:fs'
import { relative, resolve, sep } from 'node:path'
import { documentStart } from '../logs/document.js'
import { InputError } from '../session/session.js'
import { EXIT, reportError, reportProblems } from './exit.js'
import type { Page } from './page.js'
import { annotationsOf, summaryOf, withoutCommands } from './reporters/github.js'
import { verdictOf, type GateReport } from './reporters/report.js'
import { addGate, gateLine } from './reporters/terminal.js'
import { newPage, print, type OutputFlags } from './terminal.js'
import { json } from './text.js'

export interface ReporterFlags extends OutputFlags {
  junit?: string
  github?: boolean
  quiet?: boolean
  all?: boolean
}

const OWN_JUNIT = /^\s*(?:<\?xml[^>]*>\s*)?<testsuites name="cutoff\./

const isOwnJunit = (file: string): boolean => statSync(file).size === 0 || OWN_JUNIT.test(documentStart(file))

/** Call this before slow work. A forgotten file name must not make a log the target of `--junit`. */
export function checkReporters({ junit }: ReporterFlags): void {
  if (junit === undefined) return
  const found = statSync(junit, { throwIfNoEntry: false })
  if (junit === '' || found?.isFile() === false) throw new InputError(`--junit: "${junit}" is not a file name`)
  if (found && !isOwnJunit(junit))
    throw new InputError(
      `--junit: ${junit} is there and is no report of cutoff's, so it was left alone; give another file`,
    )
}

/** `document` is what `--json` prints. `addBody` puts the human output on the page, above the verdict line. */
export async function reportGate(
  report: GateReport,
  document: unknown,
  flags: ReporterFlags,
  addBody: (page: Page) => void = (page) => addGate(page, report, flags.all ?? false),
): Promise<void> {
  reportProblems(report.problems ?? [])
  if (report.undecided !== undefined) reportError(new InputError(report.undecided))
  else if (verdictOf(report) === 'fail') process.exitCode = EXIT.gateFailed
  // Files come first: a closed pipe ends the process.
  if (flags.junit !== undefined) {
    const [{ junitOf }, { writeFile }] = await Promise.all([import('./reporters/junit.js'), import('./files.js')])
    await writeFile(flags.junit, junitOf(report), { shared: true, mayReplace: isOwnJunit })
  }
  const { GITHUB_STEP_SUMMARY: summary, GITHUB_WORKSPACE: workspace = '.' } = process.env
  if (flags.github && summary) appendFileSync(summary, summaryOf(report))
  const inRepository = (file: string): string => relative(workspace, resolve(file)).replaceAll(sep, '/')
  const annotations = flags.github ? annotationsOf(report, inRepository) : ''
  if (flags.json) {
    // The runner reads both streams.
    process.stderr.write(annotations)
    return print(withoutCommands(`${json(document, 2)}\n`))
  }
  const page = newPage(flags)
  if (!flags.quiet) addBody(page)
  page.line(gateLine(report))
  return print(annotations + withoutCommands(String(page)))
}
