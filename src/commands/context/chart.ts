// The prompt over time, as one stacked bar for each of a few requests.
import type { Page } from '../../output/page.js'
import { BLANK, number, percent, shortPlace } from '../../session/format.js'
import { sumOf } from '../../session/group.js'
import type { ContextReport, ContextRequest } from './index.js'
import type { Parts } from './view.js'

const BANDS = [
  { name: 'system and tools', glyph: '█', color: 'gray', parts: ['system', 'tools'] },
  { name: 'input', glyph: '▓', color: 'green', parts: ['prompts', 'injected', 'summaries'] },
  { name: 'reasoning', glyph: '=', color: 'magenta', parts: ['reasoning'] },
  { name: 'answers and calls', glyph: '▒', color: 'yellow', parts: ['answers', 'calls'] },
  { name: 'results', glyph: '░', color: 'cyan', parts: ['results'] },
  { name: 'unexplained', glyph: '·', color: 'dim', parts: ['unexplained'] },
] as const satisfies readonly { name: string; glyph: string; color: string; parts: readonly (keyof Parts)[] }[]

const MOST_BARS = 16

export const largestOf = (requests: readonly ContextRequest[]): ContextRequest =>
  requests.reduce((most, request) => (request.promptTokens > most.promptTokens ? request : most))

export const promptSize = ({ estimated, promptTokens }: ContextRequest): string =>
  `${estimated ? '~' : ''}${number(promptTokens)}`

/** The largest of each stretch, so that no peak is missed, with the first and the last. */
function sampled(requests: readonly ContextRequest[]): ContextRequest[] {
  const size = Math.ceil(requests.length / MOST_BARS)
  const peaks = Array.from({ length: Math.ceil(requests.length / size) }, (_, bar) =>
    largestOf(requests.slice(bar * size, (bar + 1) * size)),
  )
  return [...new Set([requests[0]!, ...peaks, requests.at(-1)!])]
}

const bandTokens = ({ parts }: ContextRequest, band: (typeof BANDS)[number]): number =>
  sumOf(band.parts, (part) => parts[part])

function bar(page: Page, request: ContextRequest, cellsPerToken: number): string {
  let tokens = 0
  return BANDS.map((band) => {
    const start = Math.round(tokens * cellsPerToken)
    tokens += bandTokens(request, band)
    return page.style[band.color](band.glyph.repeat(Math.round(tokens * cellsPerToken) - start))
  }).join('')
}

export function addContextChart(page: Page, { requests, compactions, window }: ContextReport): void {
  const shown = sampled(requests)
  const shareOf = (request: ContextRequest): string =>
    percent(request.promptTokens, window.disproved ? null : request.contextWindow, BLANK)
  const cells = [['Step', 'Prompt', 'Window'], ...shown.map((one) => [shortPlace(one), promptSize(one), shareOf(one)])]
  const widths = [0, 1, 2].map((column) => Math.max(...cells.map((row) => row[column]!.length)))
  const [title = '', ...labels] = cells.map((row) => row.map((cell, index) => cell.padStart(widths[index]!)).join('  '))
  const cellsPerToken = Math.max(10, page.screen.width - title.length - 2) / (largestOf(shown).promptTokens || 1)
  page.line(page.style.bold(`${title}  Estimated shares`))
  for (const [index, request] of shown.entries()) {
    const since = shown[index - 1]?.line ?? Infinity
    if (compactions.some(({ line, hiddenMessages }) => hiddenMessages > 0 && line > since && line < request.line))
      page.line(page.style.dim(`${' '.repeat(title.length)}  (compacted)`))
    page.line(`${labels[index]}  ${bar(page, request, cellsPerToken)}`.trimEnd())
  }
  const bands = BANDS.filter((band) => shown.some((request) => bandTokens(request, band) > 0))
  // No-break spaces keep each glyph with its name.
  page.text(
    bands.map(({ color, glyph, name }) => `${page.style[color](glyph)} ${name}`.replaceAll(' ', '\u00a0')).join('   '),
  )
  if (shown.length < requests.length)
    page.text(page.style.dim(`${shown.length} of ${number(requests.length)} requests, peaks included; --json has all.`))
}
