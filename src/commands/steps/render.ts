import type { Page } from '../../output/page.js'
import { addTable, type Column } from '../../output/table.js'
import { command, pathArgument } from '../../output/text.js'
import { BLANK, UNKNOWN, number, plural, safe, sessionName, shortPlace } from '../../session/format.js'
import { addChart } from './chart.js'
import type { SessionSteps, Step } from './index.js'

const COLUMNS: Column[] = [
  { title: 'Step', right: true },
  { title: 'Prompt', right: true, spare: 2 },
  { title: 'Window', right: true },
  { title: 'Output', right: true, spare: 1 },
  { title: 'Cap', right: true },
  { title: 'Reason', right: true, spare: 3 },
  { title: 'Rest', right: true, spare: 6 },
  { title: 'TTFT', right: true, spare: 5 },
  { title: 'Quiet', right: true, spare: 4 },
  { title: 'Finish', least: 12 },
]

const share = (value: number | null): string => (value === null ? BLANK : `${value.toFixed(1)}%`)
const seconds = (ms: number | null): string => (ms === null ? BLANK : (ms / 1000).toFixed(ms < 100_000 ? 1 : 0))

export function addSteps(page: Page, session: SessionSteps): void {
  const { steps } = session
  page.heading(`${sessionName(session)}: ${plural(steps.length, 'attempt')}, ${safe(session.outcome)}`)
  if (steps.length === 0) return
  const all = (valueOf: (step: Step) => string): string => [...new Set(steps.map(valueOf))].join(' then ')
  const model = all((step) => safe(step.model ?? UNKNOWN))
  page.text(
    `Model ${model}, output cap ${all(({ cap }) => number(cap))}, context window ${all((step) => number(step.contextWindow))}`,
  )
  page.text(`Started ${page.time(steps[0]!.startedAt)}`)
  page.gap()
  addTable(
    page,
    COLUMNS,
    steps.map((step) => rowOf(page, step)),
  )
  const legend =
    'Step is turn.step, with #attempt for a retry. Output is reasoning plus the rest. TTFT (time to first token) and Quiet (longest silence) are seconds.'
  page.text(
    page.style.dim(`${legend} ${BLANK} is not logged${steps.some((step) => step.inferred) ? '; * is inferred' : ''}.`),
  )
  addChart(page, steps)
}

function rowOf(page: Page, step: Step): string[] {
  return [
    shortPlace(step),
    number(step.promptTokens, BLANK),
    share(step.windowPercent),
    number(step.outputTokens, BLANK),
    share(step.capPercent),
    number(step.reasoningTokens, BLANK),
    number(step.otherTokens, BLANK),
    seconds(step.ttftMs),
    seconds(step.longestSilenceMs),
    step.finding === null ? step.finish : page.style.red(`${step.finding}${step.inferred ? '*' : ''}`),
  ]
}

/** Inspects the last attempt that has a finding, or else the last of all. */
export function nextAfterSteps(sessions: readonly SessionSteps[]): string | null {
  const hasFinding = ({ finding }: Step): boolean => finding !== null
  const session = sessions.findLast(({ steps }) => steps.some(hasFinding)) ?? sessions.findLast(({ steps }) => steps[0])
  if (!session) return null
  const row = session.steps.findLast(hasFinding) ?? session.steps.at(-1)!
  const at = row.turn === null || row.step === null ? [] : ['--turn', row.turn, '--step', row.step]
  return command(['inspect', pathArgument(session.file), ...at])
}
