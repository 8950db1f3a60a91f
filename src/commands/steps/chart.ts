// Cap use and window use over a session's responses.
import { plot } from 'asciichart'
import type { Page } from '../../output/page.js'
import { shortPlace } from '../../session/format.js'
import type { Step } from './index.js'

const AXIS_WIDTH = 6
const WIDEST_POINT = 8
/** Colour codes tell the library's two lines apart; they are swapped for our own marks afterwards. */
const [WINDOW_MARK, CAP_MARK, RESET] = ['\x1b[1m', '\x1b[2m', '\x1b[0m']

export function addChart(page: Page, allSteps: readonly Step[]): void {
  const steps = allSteps.filter((step) => step.outputTokens !== null)
  const series = [
    { key: 'windowPercent' as const, mark: WINDOW_MARK, legend: page.style.cyan('···· prompt, % of window') },
    { key: 'capPercent' as const, mark: CAP_MARK, legend: page.style.yellow('──── output, % of cap') },
  ].filter(({ key }) => steps.length > 0 && steps.every((step) => step[key] !== null))
  page.gap()
  if (series.length === 0) return page.text(page.style.dim('No chart: the log lacks the usage, or the cap and window.'))
  const width = Math.max(2, Math.min(page.screen.width - AXIS_WIDTH - 2, steps.length * WIDEST_POINT))
  // A column that stands for several responses shows the highest, so that a cut is never averaged away.
  const columnsOf = (key: 'windowPercent' | 'capPercent'): number[] =>
    Array.from({ length: width }, (_, column) => {
      const start = Math.floor((column * steps.length) / width)
      const end = Math.max(start + 1, Math.floor(((column + 1) * steps.length) / width))
      return Math.min(
        100,
        steps.slice(start, end).reduce((most, step) => Math.max(most, step[key] ?? 0), 0),
      )
    })
  const chart = plot(
    series.map(({ key }) => columnsOf(key).flatMap((value, column) => (column === width - 1 ? [value, value] : value))),
    {
      min: 0,
      max: 100,
      height: 10,
      colors: series.map(({ mark }) => mark),
      format: (y) => `${Math.round(y)}%`.padStart(4),
    },
  )
  page.text(
    series
      .map(({ legend }) => legend)
      .reverse()
      .join('    '),
  )
  for (const line of chart.split('\n')) page.line(restyled(page, line).trimEnd())
  const [first, last] = [`step ${shortPlace(steps[0]!)}`, steps.length > 1 ? shortPlace(steps.at(-1)!) : '']
  page.line(`${' '.repeat(AXIS_WIDTH)}${first} ${last.padStart(width - first.length)}`.trimEnd())
}

function restyled(page: Page, line: string): string {
  return line
    .split(RESET)
    .map((part) => {
      const [before, char] = [part.slice(0, -CAP_MARK.length - 1), part.slice(-1)]
      if (part.includes(CAP_MARK)) return before + page.style.yellow(char)
      return part.includes(WINDOW_MARK) ? before + (char === '┼' ? char : page.style.cyan('·')) : part
    })
    .join('')
}
