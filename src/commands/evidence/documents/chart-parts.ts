// What the charts are made of.
import type { BarSeriesOption, EChartsOption, ScatterSeriesOption } from 'echarts'
import { number, safe, shortId } from '../../../session/format.js'
import { light, type Colour } from './palette.js'
import { FONT_SIZE, widthOf } from './svg.js'
import { toneOf } from './view.js'

/** The page shows the one that it need not shrink. */
export const WIDTHS = { wide: 1060, medium: 640, narrow: 320 }
export type Size = keyof typeof WIDTHS
export type Drawing = { height: number; option: EChartsOption } | null

export const MOST_POINTS = 2000
const LONGEST_LABELS = { wide: 240, medium: 190, narrow: 150 }

const MUTED = { color: light('muted'), fontSize: FONT_SIZE }
const GRID_LINE = { lineStyle: { color: light('line') } }
const BARE = { axisLine: { show: false }, axisTick: { show: false } }

export const colourOf = (word: string): Colour => (word === 'open' ? 'calm' : toneOf(word))

const KEY = { size: 12, gap: 12, margin: 8, beforeText: 5 }

/** With the `top` that it leaves for the chart, once it has wrapped. */
export function legendOf(
  series: readonly { name?: unknown }[],
  size: Size,
): { legend: EChartsOption['legend']; top: number } {
  const data = [...new Set(series.map(({ name }) => String(name)))]
  let [rows, used] = [1, 0]
  for (const width of data.map((name) => KEY.size + KEY.beforeText + widthOf(name) + KEY.gap)) {
    const wraps = used > 0 && used + width > WIDTHS[size] - 2 * KEY.margin
    rows += Number(wraps)
    used = (wraps ? 0 : used) + width
  }
  const place = { top: KEY.margin, left: KEY.margin, padding: 0 }
  return {
    legend: { data, ...place, itemWidth: KEY.size, itemHeight: KEY.size, itemGap: KEY.gap, textStyle: MUTED },
    top: 2 * KEY.margin + rows * (FONT_SIZE + KEY.gap),
  }
}

/** A lane for each name, and the `left` that the names take up. */
export function lanesOf(data: string[], size: Size): { yAxis: EChartsOption['yAxis']; left: number } {
  const width = Math.min(LONGEST_LABELS[size], Math.ceil(Math.max(...data.map(widthOf))) + 4)
  const axisLabel = { color: light('ink'), fontSize: FONT_SIZE, interval: 0, width, overflow: 'truncate' } as const
  return { yAxis: { type: 'category', data, inverse: true, ...BARE, axisLabel }, left: width + 16 }
}

export const laneName = (id: string, label: string | null | undefined, size: Size): string =>
  size !== 'narrow' && label ? `${shortId(id)}  ${safe(label)}` : shortId(id)

export const bars = (name: string, colour: Colour, data: (number | null)[]): BarSeriesOption => ({
  type: 'bar',
  name,
  stack: 'all',
  barWidth: '60%',
  itemStyle: { color: light(colour) },
  data,
})

export const points = (name: string, colour: Colour, data: ScatterSeriesOption['data']): ScatterSeriesOption => ({
  type: 'scatter',
  name,
  itemStyle: { color: light(colour), opacity: 1 },
  data,
})

export function valueAxis(name: string, formatter: (value: number) => string = number): object {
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
