// The chart of when each session was active, and when it met a fault.
import type { ScatterSeriesOption } from 'echarts'
import { safe } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import type { EvidenceSession } from '../schema.js'
import {
  WIDTHS,
  colourOf,
  laneName,
  lanesOf,
  legendOf,
  points,
  valueAxis,
  type Drawing,
  type Size,
} from './chart-parts.js'
import { timelineLanes } from './lanes.js'
import { light } from './palette.js'
import { causeOf, isFault, type View } from './view.js'

const TICKS_MS = [1, 5, 15, 60, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400].map(
  (seconds) => seconds * 1000,
)
const DAY_MS = 86_400_000
const MOST_TICKS = { wide: 8, medium: 5, narrow: 2.5 }
const RIGHT = 32
/** In pixels. A session of seconds would not show in a span of hours. */
const BAR = { height: 17, leastWidth: 6 }

const spanOf = ({ createdAt, lastEventAt }: EvidenceSession): [number, number] => [
  Date.parse(createdAt!),
  Math.max(Date.parse(createdAt!), Date.parse(lastEventAt!)),
]

/** One of those that fall on the same pixels, so that a chart's size does not grow with the home. */
const apart = <Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] =>
  [...groupBy(items, keyOf).values()].map(([first]) => first!)

export function timeline(view: View, size: Size): Drawing {
  const lanes = timelineLanes(view)
  if (lanes.length === 0) return null
  const { words } = view
  const placed = lanes.flatMap(({ sessions }, lane) =>
    sessions.map((session) => ({ session, lane, span: spanOf(session) })),
  )
  const first = placed.reduce((least, { span }) => Math.min(least, span[0]), Infinity)
  const last = placed.reduce((most, { span }) => Math.max(most, span[1]), first)
  const least = (last - first) / MOST_TICKS[size]
  const interval = TICKS_MS.find((tick) => tick >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS
  const start = view.dateTime(first)
  const origin = first - ((first + start.offset * 60_000) % Math.min(interval, DAY_MS))
  const max = Math.max(1, Math.ceil((last - origin) / interval)) * interval
  const { yAxis, left } = lanesOf(
    lanes.map(({ name, sessions: [one] }) => name ?? laneName(one!.id, one!.label, size)),
    size,
  )
  const pixels = (ms: number): number => Math.round((ms / max) * (WIDTHS[size] - left - RIGHT))

  // Rectangles and not bars, since a lane can hold many.
  const drawn = [...groupBy(placed, ({ session }) => view.ending(session))].map(
    ([ending, own]): ScatterSeriesOption => {
      const boxes = own.map(({ lane, span: [from, to] }) => ({
        value: [(from + to) / 2 - origin, lane],
        symbolSize: [Math.max(BAR.leastWidth, pixels(to - from)), BAR.height],
      }))
      const data = apart(boxes, ({ value: [at, lane], symbolSize }) => `${pixels(at!)} ${lane} ${symbolSize}`)
      return { ...points(safe(view.plain(words.endings, ending)), colourOf(ending), data), symbol: 'rect', clip: false }
    },
  )
  const faults = placed.flatMap(({ session, lane }) =>
    view.findingsOf(session.id).flatMap((finding) => {
      const at = Date.parse(finding.time ?? '') - origin
      return isFault(finding) && at >= 0 && at <= max ? [{ cause: causeOf(finding), at, lane }] : []
    }),
  )
  const marks = [...groupBy(faults, ({ cause }) => cause)].map(([cause, own]): ScatterSeriesOption => {
    const data = apart(own, ({ at, lane }) => `${pixels(at)} ${lane}`).map(({ at, lane }) => [at, lane])
    const itemStyle = { color: light(colourOf(cause)), borderColor: light('card'), borderWidth: 1, opacity: 1 }
    const symbol = cause === 'error' ? 'triangle' : 'diamond'
    return {
      type: 'scatter',
      name: words.causes[cause],
      data,
      itemStyle,
      symbol,
      symbolSize: 11,
      z: 5,
      clip: false,
    }
  })
  const series = [...drawn, ...marks]
  const { legend, top } = legendOf(series, size)
  const format = interval < 60_000 ? 'HH:mm:ss' : interval >= DAY_MS ? 'MM-dd' : max > DAY_MS ? 'MM-dd HH:mm' : 'HH:mm'
  const clock = (ms: number): string => view.dateTime(origin + ms).toFormat(format)
  return {
    height: top + lanes.length * 22 + 52,
    option: {
      legend,
      grid: { left, right: RIGHT, top, bottom: 52 },
      xAxis: { ...valueAxis(start.toFormat('yyyy-MM-dd, ZZ'), clock), min: 0, max, interval },
      yAxis,
      series,
    },
  }
}
