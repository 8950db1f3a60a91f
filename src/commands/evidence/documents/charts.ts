// The four charts. Each is null when the logs lack what it would show.
import type { BarSeriesOption, EChartsOption, ScatterSeriesOption } from 'echarts'
import { worst } from '../../../output/severity.js'
import { number, safe, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import { budgetCuts, timelineSessions } from './lanes.js'
import { light, type Colour } from './palette.js'
import { svgOf } from './svg.js'
import { distinct, toneOf, type View } from './view.js'

export const CHART_NAMES = ['budget', 'limits', 'outcomes', 'timeline'] as const
export type ChartName = (typeof CHART_NAMES)[number]

const WIDTHS = { wide: 1060, narrow: 340 }
type Size = keyof typeof WIDTHS
type Drawing = { height: number; option: EChartsOption } | null

const MOST_POINTS = 2000
const LABEL_WIDTH = 220

const MUTED = { color: light('muted') }
const GRID_LINE = { lineStyle: { color: light('line') } }
const BARE = { axisLine: { show: false }, axisTick: { show: false } }

const legend = (data: string[]): EChartsOption['legend'] => ({
  data,
  top: 8,
  left: 8,
  itemWidth: 12,
  itemHeight: 12,
  itemGap: 20,
  textStyle: MUTED,
})

const grid = (size: Size, top: number, bottom: number): EChartsOption['grid'] => ({
  left: size === 'wide' ? LABEL_WIDTH + 20 : 76,
  right: 28,
  top,
  bottom,
})

const lanes = (data: string[], size: Size): EChartsOption['yAxis'] => ({
  type: 'category',
  data,
  inverse: true,
  ...BARE,
  axisLabel: { color: light('ink'), interval: 0, width: size === 'wide' ? LABEL_WIDTH : 66, overflow: 'truncate' },
})

const laneName = (id: string, label: string | null | undefined, size: Size): string =>
  size === 'wide' && label ? `${shortId(id)}  ${safe(label)}` : shortId(id)

const bars = (name: string, colour: Colour, data: (number | null)[]): BarSeriesOption => ({
  type: 'bar',
  name,
  stack: 'all',
  barWidth: '60%',
  itemStyle: { color: light(colour) },
  data,
})

const points = (name: string, colour: Colour, data: ScatterSeriesOption['data']): ScatterSeriesOption => ({
  type: 'scatter',
  name,
  itemStyle: { color: light(colour), opacity: 1 },
  data,
})

function budget(view: View, size: Size): Drawing {
  const words = view.words.charts
  const { control } = view.evidence
  const cuts = budgetCuts(view)
  if (cuts.length === 0) return null
  const rows = cuts.map((cut) => {
    const repeated = cuts.some((other) => other !== cut && other.session === cut.session)
    return { ...cut, label: repeated ? view.place(cut) : view.session(cut.session)?.label, isControl: false }
  })
  const compared = control?.write?.outputTokens ? [{ ...control, ...control.write, isControl: true }] : []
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
    bars(
      words.rest,
      'bad',
      where((row) => !row.isControl && row.reasoningTokens !== null),
    ),
    bars(
      words.unsplit,
      'doubt',
      where((row) => !row.isControl && row.reasoningTokens === null),
    ),
    bars(
      words.control,
      'good',
      where((row) => row.isControl),
    ),
  ].filter(({ data }) => data?.some(Boolean))
  const caps = distinct(all.map(({ cap }) => cap))
  const capName = caps.length === 1 ? `${words.cap} ${number(caps[0]!)}` : words.cap
  const marks = all.flatMap(({ cap }, lane) => (cap === null ? [] : [[cap, lane]]))
  const series = [
    ...stacked,
    ...(caps.length > 0 ? [{ ...points(capName, 'ink', marks), symbol: 'rect', symbolSize: [3, 30], z: 5 }] : []),
  ]
  const top = size === 'wide' ? 40 : 72
  return {
    height: top + all.length * 34 + 52,
    option: {
      legend: legend(series.map(({ name }) => String(name))),
      grid: grid(size, top, 52),
      xAxis: { ...valueAxis(words.tokens), splitNumber: size === 'wide' ? 6 : 3 },
      yAxis: lanes(
        all.map(({ session, label }) => laneName(session, label, size)),
        size,
      ),
      series,
    },
  }
}

function valueAxis(name: string, formatter: (value: number) => string = number): object {
  const axisLabel = { ...MUTED, formatter, hideOverlap: true }
  return {
    type: 'value',
    name,
    nameLocation: 'middle',
    nameGap: 30,
    nameTextStyle: MUTED,
    splitLine: GRID_LINE,
    axisLabel,
    ...BARE,
  }
}

function limits(view: View, size: Size): Drawing {
  const words = view.words.charts
  const cells = worst(view.evidence.usage, MOST_POINTS, (cell) => cell.responses + cell.capPercent + cell.windowPercent)
  const cuts = view
    .worstCuts(MOST_POINTS)
    .flatMap(({ windowPercent, outputTokens, cap }) =>
      windowPercent === null || outputTokens === null || cap === null
        ? []
        : [[windowPercent, Math.round((outputTokens / cap) * 100)]],
    )
  if (cells.length + cuts.length === 0) return null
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
  return {
    height: 320,
    option: {
      legend: legend([words.cut, words.notCut]),
      grid: { left: size === 'wide' ? 76 : 66, right: 28, top: 48, bottom: 56 },
      xAxis: { ...share(words.windowAxis), nameGap: 34 },
      yAxis: { ...share(words.capAxis), nameGap: 46 },
      series: [
        { ...points(words.notCut, 'calm', others), itemStyle: { color: light('calm'), opacity: 0.7 }, clip: false },
        { ...points(words.cut, 'bad', cuts), symbol: 'diamond', symbolSize: 14, clip: false },
      ],
    },
  }
}

const colourOf = (outcome: string): Colour => (outcome === 'open' ? 'calm' : toneOf(outcome))

function outcomes({ evidence }: View, size: Size): Drawing {
  const groups = [...groupBy(evidence.sessions, ({ outcome }) => outcome)].sort(([, a], [, b]) => b.length - a.length)
  const data = groups.map(([outcome, { length }]) => ({
    value: length,
    itemStyle: { color: light(colourOf(outcome)) },
  }))
  const label = { show: true, position: 'right', color: light('ink') } as const
  return {
    height: groups.length * 28 + 16,
    option: {
      grid: { ...grid(size, 8, 8), right: 48, ...(size === 'narrow' && { left: 88 }) },
      xAxis: { type: 'value', show: false, max: 'dataMax' },
      yAxis: {
        ...lanes(
          groups.map(([outcome]) => safe(outcome)),
          'wide',
        ),
      },
      series: [{ type: 'bar', barWidth: '60%', label, data }],
    },
  }
}

const TICKS_MS = [1, 5, 15, 60, 300, 600, 900, 1800, 3600, 10_800, 21_600, 86_400].map((seconds) => seconds * 1000)
const DAY_MS = 86_400_000

function timeline(view: View, size: Size): Drawing {
  const sessions = timelineSessions(view)
  if (sessions.length === 0) return null
  const spans = sessions.map(
    ({ createdAt, lastEventAt }) => [Date.parse(createdAt!), Date.parse(lastEventAt!)] as const,
  )
  const [first, last] = [Math.min(...spans.map(([from]) => from)), Math.max(...spans.flat())]
  const least = (last - first) / (size === 'wide' ? 8 : 3)
  const interval = TICKS_MS.find((tick) => tick >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS
  const start = view.dateTime(first)
  const origin = first - ((first + start.offset * 60_000) % Math.min(interval, DAY_MS))
  const format = interval < 60_000 ? 'HH:mm:ss' : interval < DAY_MS ? 'HH:mm' : 'MM-dd'
  const max = Math.max(1, Math.ceil((last - origin) / interval)) * interval
  const drawn = distinct(sessions.map(({ outcome }) => outcome)).map((outcome) => {
    // A session of seconds would not show in a span of hours.
    const lengths = spans.map(([from, to], lane) =>
      sessions[lane]!.outcome === outcome ? Math.max(to - from, max / 200) : null,
    )
    return bars(safe(outcome), colourOf(outcome), lengths)
  })
  const cuts = sessions.flatMap(({ id }, lane) =>
    view.findingsOf(id).flatMap(({ cut, time }) => (cut && time !== null ? [[Date.parse(time) - origin, lane]] : [])),
  )
  const marks =
    cuts.length > 0
      ? [{ ...points(view.words.charts.cut, 'ink', cuts.slice(0, MOST_POINTS)), symbol: 'diamond', z: 5 }]
      : []
  const lead = {
    ...bars(
      '',
      'card',
      spans.map(([from]) => from - origin),
    ),
    itemStyle: { color: 'none' },
  }
  const top = size === 'wide' || drawn.length < 3 ? 40 : 72
  const clock = (ms: number): string => view.dateTime(origin + ms).toFormat(format)
  return {
    height: top + sessions.length * 22 + 52,
    option: {
      legend: legend([...drawn, ...marks].map(({ name }) => String(name))),
      grid: grid(size, top, 52),
      xAxis: { ...valueAxis(start.toFormat('yyyy-MM-dd, ZZ'), clock), min: 0, max, interval },
      yAxis: lanes(
        sessions.map(({ id, label }) => laneName(id, label, size)),
        size,
      ),
      series: [lead, ...drawn, ...marks],
    },
  }
}

const DRAWINGS = { budget, limits, outcomes, timeline }

export function chartOf(view: View, name: ChartName, size: Size): string | null {
  const drawing = DRAWINGS[name](view, size)
  return drawing && svgOf({ name: `${name}-${size}`, title: view.words.charts[name], width: WIDTHS[size], ...drawing })
}
