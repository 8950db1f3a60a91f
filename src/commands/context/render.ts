import type { Page } from '../../output/page.js'
import { addTable } from '../../output/table.js'
import { command, pathArgument } from '../../output/text.js'
import { number, percent, plural, safe, sessionName, shortPlace } from '../../session/format.js'
import { sumOf } from '../../session/group.js'
import { addContextChart, largestOf, promptSize } from './chart.js'
import type { ContextReport, ContextRequest, LoggedCompaction } from './index.js'
import type { CompactionReplay, StrategyResult } from './replay.js'
import type { Parts } from './view.js'

const PART_NAMES: Record<keyof Parts, string> = {
  system: 'System prompt',
  tools: 'Tool schemas',
  prompts: 'Prompts',
  injected: 'Injected context',
  summaries: 'Summaries',
  reasoning: 'Reasoning',
  answers: 'Answers',
  calls: 'Call arguments',
  unexplained: 'Unexplained',
  results: 'Tool results',
}

const MOST_TOOLS = 6
const MOST_COMPACTIONS = 20
const LONGEST_ERROR = 160

const about = (tokens: number): string => (tokens === 0 ? '0' : `~${number(tokens)}`)

export function addContext(page: Page, report: ContextReport): void {
  const { session, requests, window, hasHistory } = report
  page.heading(`${sessionName(session)}: ${plural(requests.length, 'request')}, window ${number(window.logged)}`)
  if (window.stated !== null && window.stated !== window.logged)
    page.text(`An overflow error gives the server's window as ${number(window.stated)}.`)
  if (window.disproved) page.text('A prompt well past the logged window succeeded, so that window is wrong.')
  if (requests.length > 0) {
    page.gap()
    addContextChart(page, report)
  }
  if (!hasHistory) {
    page.gap()
    page.text(`A ${session.harness} log does not show all that a prompt held, so there is no breakdown and no replay.`)
  } else if (requests.length > 0) {
    addParts(page, requests)
    addCompactions(page, report.compactions)
    addReplay(page, report)
  }
  const retry = hasHistory && window.given === null && window.stated !== null && window.stated !== window.logged
  const file = pathArgument(session.file)
  page.next(command(retry ? ['context', file, '--window', window.stated!] : ['steps', file]))
}

function addParts(page: Page, requests: readonly ContextRequest[]): void {
  const peak = largestOf(requests)
  const shown = [requests[0]!, peak, requests.at(-1)!]
  const rowOf = (name: string, tokensIn: (request: ContextRequest) => number): string[][] =>
    shown.some((request) => tokensIn(request) > 0)
      ? [[name, ...shown.map((request) => about(tokensIn(request))), percent(tokensIn(peak), peak.promptTokens)]]
      : []
  const toolTokens = (request: ContextRequest, tool: string): number =>
    Object.hasOwn(request.resultsByTool, tool) ? request.resultsByTool[tool]! : 0
  const tools = [...new Set(shown.flatMap(({ resultsByTool }) => Object.keys(resultsByTool)))]
  tools.sort((a, b) => toolTokens(peak, b) - toolTokens(peak, a))
  const others = tools.splice(MOST_TOOLS)
  page.heading('What the prompt held, in tokens')
  addTable(
    page,
    [
      { title: 'Part', least: 16 },
      ...['First', 'Peak', 'Last'].map((title, index) => ({
        title: `${title} (${shortPlace(shown[index]!)})`,
        right: true,
      })),
      { title: 'Of peak', right: true, spare: 1 },
    ],
    [
      ...(Object.keys(PART_NAMES) as (keyof Parts)[]).flatMap((part) =>
        rowOf(PART_NAMES[part], ({ parts }) => parts[part]),
      ),
      ...tools.flatMap((tool) => rowOf(`  ${safe(tool)}`, (request) => toolTokens(request, tool))),
      ...rowOf('  other tools', (request) => sumOf(others, (tool) => toolTokens(request, tool))),
      ['Whole prompt', ...shown.map(promptSize), ''],
    ],
  )
  const basis = requests.every(({ estimated }) => estimated)
    ? 'from the size of the text alone, since no prompt size is logged'
    : 'from the size of the text, fitted to the logged prompt sizes'
  page.text(page.style.dim(`~ is estimated ${basis}.`))
}

function compactionSummary(compaction: LoggedCompaction): string {
  const { kind, outcome, error, hiddenMessages, estimatedFreedTokens } = compaction
  if (error !== null)
    return `a summary failed (${safe(error.slice(0, LONGEST_ERROR))}${error.length > LONGEST_ERROR ? '…' : ''})`
  if (hiddenMessages === 0) return outcome === 'unfinished' ? 'a summary has no end in the log' : 'it hid nothing'
  const done = {
    summary: `a summary replaced ${plural(hiddenMessages, 'message')}`,
    prune: `pruning shortened ${plural(hiddenMessages, 'result')}`,
    rewrite: `the harness rewrote ${plural(hiddenMessages, 'message')}`,
  }[kind]
  return `${done}, and ${estimatedFreedTokens < 0 ? 'added' : 'freed'} ${about(Math.abs(estimatedFreedTokens))} tokens`
}

function addCompactions(page: Page, compactions: readonly LoggedCompaction[]): void {
  page.heading(`Compactions in the log: ${compactions.length === 0 ? 'none' : number(compactions.length)}`)
  for (const one of compactions.slice(0, MOST_COMPACTIONS)) {
    const turn = one.turn === null ? 'Between turns' : `Turn ${one.turn}`
    page.text(`${turn} (line ${one.line}${one.inherited ? ', before the fork' : ''}): ${compactionSummary(one)}.`, 2, 2)
  }
  if (compactions.length > MOST_COMPACTIONS) page.text('--json lists the rest.', 2)
}

const figuresOf = (result: StrategyResult): [name: string, value: string][] => [
  ['Compactions', number(result.compactions.length)],
  ['Summaries written', number(result.summaries)],
  ['Tokens summarised', about(result.summarisedTokens)],
  ['Tokens freed', about(result.freedTokens)],
  ['  from old results (micro)', about(result.freedByLayer.micro)],
  ['  from stale context (memory)', about(result.freedByLayer.memory)],
  ['  by summaries (full)', about(result.freedByLayer.full)],
  ['Largest prompt', about(result.peakTokens)],
  ['All prompts', about(result.promptTokens)],
  ['Requests over the window', number(result.overflows)],
]

function addReplay(page: Page, { replay, window }: ContextReport): void {
  const size = window.given ?? window.logged
  page.heading(`Compaction replayed${size === null ? '' : ` at a window of ${number(size)}`} (estimated)`)
  if (!replay) return page.text('The log does not give the window: set one with --window N.')
  const { oneShot, layered } = replay
  if (oneShot.compactions.length + layered.compactions.length + oneShot.overflows === 0)
    return page.text('Neither strategy would have compacted. --window N tries another window.')
  addTable(
    page,
    [{ title: '' }, { title: 'One-shot at 70%', right: true }, { title: 'Layered', right: true }],
    figuresOf(oneShot).map((row, index) => [...row, figuresOf(layered)[index]![1]]),
  )
  page.gap()
  page.text(verdictOf(replay))
  const summary =
    replay.summaryTokens === null
      ? 'a tenth of what it replaces'
      : `${about(replay.summaryTokens)} tokens, as in this log`
  page.text(
    page.style.dim(`Assumed: the model does the same work and reads nothing again, and a summary is ${summary}.`),
  )
}

function verdictOf({ summariesAvoided, oneShot }: CompactionReplay): string {
  if (summariesAvoided < 0)
    return `Layered compaction needs ${plural(-summariesAvoided, 'more summary', 'more summaries')}.`
  return `Layered compaction avoids ${number(summariesAvoided)} of ${plural(oneShot.summaries, 'summary', 'summaries')}.`
}
