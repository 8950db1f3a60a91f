// The four charts. Each is null when the logs lack what it would show, or it does not apply.
import { worst } from '../../../output/severity.js'
import { number, safe } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import { MOST_POINTS, WIDTHS, bars, colourOf, laneName, lanesOf, legendOf, points, valueAxis } from './chart-parts.js'
import type { Drawing, Size } from './chart-parts.js'
import { budgetCuts } from './lanes.js'
import { light } from './palette.js'
import { FONT_SIZE, svgOf } from './svg.js'
import { timeline } from './timeline.js'
import { causeOf, distinct, type View } from './view.js'

export const CHART_NAMES = ['budget', 'limits', 'outcomes', 'timeline'] as const
export type ChartName = (typeof CHART_NAMES)[number]

const LIMITS = ['cap', 'window'] as const

function budget(view: View, size: Size): Drawing {
  const words = view.words.charts
  const { control } = view.evidence
  const cuts = budgetCuts(view)
  if (cuts.length === 0) return null
  const rows = cuts.map((cut) => {
    const repeated = cuts.some((other) => other !== cut && other.session === cut.session)
    return { ...cut, label: repeated ? view.place(cut) : view.session(cut.session)?.label, cause: causeOf(cut) }
  })
  const compared = control?.write?.outputTokens ? [{ ...control, ...control.write, cause: null }] : []
  const all = [...rows, ...compared]
  const rest = (row: (typeof all)[number]): number => (row.outputTokens ?? 0) - (row.reasoningTokens ?? 0)
  const where = (test: (row: (typeof all)[number]) => boolean): (number | null)[] =>
    all.map((row) => (test(row) ? rest(row) : null))
  const stacked = [
    bars(
      words.reasoning,
      'calm',
      all.map(({ reasoningTokens }) => reasoningTokens),
    ),
    ...LIMITS.flatMap((cause) => {
      const [name, colour] = [view.words.causes[cause], colourOf(cause)]
      const own = (isSplit: boolean): (number | null)[] =>
        where((row) => row.cause === cause && (row.reasoningTokens !== null) === isSplit)
      const unsplit = bars(name + words.unsplit, colour, own(false))
      return [bars(name, colour, own(true)), { ...unsplit, itemStyle: { ...unsplit.itemStyle, opacity: 0.75 } }]
    }),
    bars(
      words.control,
      'good',
      where((row) => row.cause === null),
    ),
  ].filter(({ data }) => data?.some(Boolean))
  const caps = distinct(all.map(({ cap }) => cap))
  const capName = caps.length === 1 ? `${words.cap} ${number(caps[0]!)}` : words.cap
  const marks = all.flatMap(({ cap }, lane) => (cap === null ? [] : [[cap, lane]]))
  const series = [
    ...stacked,
    ...(caps.length > 0 ? [{ ...points(capName, 'ink', marks), symbol: 'rect', symbolSize: [3, 30], z: 5 }] : []),
  ]
  const { legend, top } = legendOf(series, size)
  const { yAxis, left } = lanesOf(
    all.map(({ session, label }) => laneName(session, label, size)),
    size,
  )
  return {
    height: top + all.length * 34 + 52,
    option: {
      legend,
      grid: { left, right: 28, top, bottom: 52 },
      xAxis: { ...valueAxis(words.tokens), splitNumber: size === 'narrow' ? 2 : 6 },
      yAxis,
      series,
    },
  }
}

function limits(view: View, size: Size): Drawing {
  const words = view.words.charts
  const cells = worst(view.evidence.usage, MOST_POINTS, (cell) => cell.responses + cell.capPercent + cell.windowPercent)
  const worstCuts = view.worstCuts(MOST_POINTS)
  const cuts = LIMITS.flatMap((cause) => {
    const data = worstCuts
      .filter((cut) => causeOf(cut) === cause)
      .flatMap(({ windowPercent, outputTokens, cap }) =>
        windowPercent === null || outputTokens === null || cap === null
          ? []
          : [[windowPercent, Math.round((outputTokens / cap) * 100)]],
      )
    const marks = points(view.words.causes[cause], colourOf(cause), data)
    return data.length > 0 ? [{ ...marks, symbol: 'diamond', symbolSize: 14, clip: false }] : []
  })
  if (cuts.length === 0) return null
  const others = cells.map(({ windowPercent, capPercent, responses }) => ({
    value: [windowPercent, capPercent],
    symbolSize: Math.min(14, Math.round(6 + Math.log2(responses))),
  }))
  const share = (name: string): object => ({
    ...valueAxis(name, (value) => `${value}%`),
    min: 0,
    max: ({ max }: { max: number }) => Math.max(100, Math.ceil((max - 1) / 25) * 25),
    interval: 25,
  })
  const notCut = {
    ...points(words.notCut, 'calm', others),
    itemStyle: { color: light('calm'), opacity: 0.7 },
    clip: false,
  }
  const series = [...(others.length > 0 ? [notCut] : []), ...cuts]
  const { legend, top } = legendOf(series.toReversed(), size)
  return {
    height: top + 280,
    option: {
      legend,
      grid: { left: 72, right: 28, top: top + 8, bottom: 56 },
      xAxis: { ...share(words.windowAxis), nameGap: 34 },
      yAxis: { ...share(words.capAxis), nameGap: 50 },
      series,
    },
  }
}

function outcomes(view: View, size: Size): Drawing {
  const endings = groupBy(view.evidence.sessions, (session) => view.ending(session))
  const groups = [...endings].sort(([, a], [, b]) => b.length - a.length)
  const data = groups.map(([ending, { length }]) => ({ value: length, itemStyle: { color: light(colourOf(ending)) } }))
  const label = { show: true, position: 'right', color: light('ink'), fontSize: FONT_SIZE } as const
  const { yAxis, left } = lanesOf(
    groups.map(([ending]) => safe(view.plain(view.words.endings, ending))),
    size,
  )
  return {
    height: groups.length * 28 + 16,
    option: {
      grid: { left, right: 48, top: 8, bottom: 8 },
      xAxis: { type: 'value', show: false, max: 'dataMax' },
      yAxis,
      series: [{ type: 'bar', barWidth: '60%', label, data }],
    },
  }
}

const DRAWINGS = { budget, limits, outcomes, timeline }

export function chartOf(view: View, name: ChartName, size: Size): string | null {
  const drawing = DRAWINGS[name](view, size)
  return drawing && svgOf({ name: `${name}-${size}`, title: view.words.charts[name], width: WIDTHS[size], ...drawing })
}
