import { explain } from '../../census/explain.js'
import type { Page } from '../../output/page.js'
import { command, pathArgument } from '../../output/text.js'
import { isCutKind } from '../../session/cut.js'
import { characters, number, place, plural, safe, sessionName } from '../../session/format.js'
import type { CutPoint } from '../cut-point.js'
import type { InspectedAttempt, InspectedCall, Inspection } from './index.js'

const STATES = {
  complete: 'complete',
  open: 'not complete: they stop short',
  invalid: 'not complete: invalid JSON',
}
const RESULTS = { succeeded: 'ran and succeeded', failed: 'ran and failed', unknown: 'dispatched, result unknown' }

export function addInspection(page: Page, { session, attempts }: Inspection): void {
  page.heading(`${sessionName(session)}: ${plural(session.attempts, 'attempt')}, ${safe(session.outcome)}`)
  page.line(page.style.dim(safe(session.file)))
  if (attempts.length === 0 && session.attempts > 0)
    page.text('No attempt has a finding. --all, --turn or --step shows the others.')
  for (const attempt of attempts) addAttempt(page, attempt)
  const hasCut = attempts.some(({ finding }) => finding && isCutKind(finding.kind))
  const lostText =
    hasCut &&
    attempts.some(
      ({ finding, calls }) => finding && calls.some((call) => call.result !== 'succeeded' && call.streamedChars),
    )
  const file = pathArgument(session.file)
  page.next(command(lostText ? ['salvage', file, '--out', 'rescued'] : [hasCut ? 'replay' : 'steps', file]))
}

function addAttempt(page: Page, attempt: InspectedAttempt): void {
  const { finding } = attempt
  page.heading(`${place(attempt)} (line ${attempt.line}): ${finding?.kind ?? attempt.finish}`)
  const words = finding && explain(finding)
  if (words) page.text(words.cause, 2)
  const output = `${number(attempt.outputTokens)} (cap ${number(attempt.cap)}, reasoning ${number(attempt.reasoningTokens)})`
  page.text(
    `Tokens: output ${output}, prompt ${number(attempt.promptTokens)} (window ${number(attempt.contextWindow)}).`,
    2,
  )
  page.text(`Characters: reasoning ${number(attempt.reasoningChars)}, text ${number(attempt.textChars)}.`, 2)
  if (attempt.cutPoint) addCutPoint(page, attempt.cutPoint, `the ${attempt.endedIn}`, 2)
  for (const call of attempt.calls) addCall(page, call)
  for (const { name, path, result } of attempt.dispatches)
    page.text(`from the program: ${safe(name)}${path === null ? '' : ` ${safe(path)}`}, ${RESULTS[result]}`, 4, 2)
  if (!words) return
  page.gap()
  page.text(`What to do: ${words.remedy}`, 2)
}

function addCall(page: Page, call: InspectedCall): void {
  page.gap()
  page.text(`${page.style.bold(safe(call.name) || 'unnamed call')} ${safe(call.id)}`, 2)
  if (call.path !== null || !call.complete)
    page.text(`Path: ${call.path === null ? 'none that streamed whole' : safe(call.path)}`, 4, 2)
  const run = call.result === null ? 'never ran' : RESULTS[call.result]
  page.text(`${characters(call.argumentChars)}; ${STATES[call.state]}; ${run}`, 4)
  if (call.argumentChars === null)
    page.text('The log keeps only a repaired or shortened copy, so the cut may lie further on.', 4)
  if (call.cutPoint) addCutPoint(page, call.cutPoint, `"${safe(call.cutPoint.argument ?? '')}"`, 4)
  else if (!call.complete && call.argumentChars !== null)
    page.text(call.argumentChars === 0 ? 'Stops before any argument.' : 'Stops between arguments.', 4)
}

function addCutPoint(
  page: Page,
  { line, column, enclosing, lastLines }: CutPoint,
  within: string,
  indent: number,
): void {
  page.text(`Stops in ${within} at line ${number(line)}, column ${number(column)}.`, indent)
  if (enclosing) page.text(`Apparently inside (line ${enclosing.line}): ${safe(enclosing.text)}`, indent, 2)
  for (const [index, text] of lastLines.entries()) {
    const gutter = String(line - lastLines.length + 1 + index).padStart(String(line).length)
    const mark = index === lastLines.length - 1 ? page.style.red('◀') : ''
    page.line(`${' '.repeat(indent)}${page.style.dim(`${gutter} │`)} ${safe(text)}${mark}`.trimEnd())
  }
}
