// A chart's options to SVG, drawn by ECharts with no browser. The same options always give the same text.
import type { EChartsOption } from 'echarts'
import { BarChart, ScatterChart } from 'echarts/charts'
import { GridComponent, LegendPlainComponent } from 'echarts/components'
import { format, init, use } from 'echarts/core'
import { SVGRenderer } from 'echarts/renderers'
import { PALETTE, light } from './palette.js'

/** With no browser to measure text, ECharts goes by the widths of the first of these. */
const FONT = "Arial, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', sans-serif"

export const FONT_SIZE = 13

export const widthOf = (text: string): number => format.getTextRect(text, `${FONT_SIZE}px ${FONT}`).width

// Only these parts are shipped, and an option for any other is ignored.
use([BarChart, ScatterChart, GridComponent, LegendPlainComponent, SVGRenderer])

/** ECharts writes colours as attributes, so a rule for each gives the dark form, in a page or alone. */
const DARK = `@media (prefers-color-scheme:dark){${Object.values(PALETTE)
  .flatMap(([day, night]) => ['fill', 'stroke'].map((paint) => `[${paint}="${day}"]{${paint}:${night}}`))
  .join('')}}`

interface Chart {
  /** Keeps its ids apart from those of other charts in a page. */
  name: string
  /** Our own words, with no markup. */
  title: string
  width: number
  height: number
  option: EChartsOption
}

export function svgOf({ name, title, width, height, option }: Chart): string {
  const chart = init(null, null, { renderer: 'svg', ssr: true, width, height })
  try {
    const textStyle = { fontFamily: FONT, fontSize: FONT_SIZE, color: light('muted') }
    chart.setOption({ animation: false, backgroundColor: light('card'), textStyle, ...option })
    return chart
      .renderToSVGString()
      .replace('>', `><title>${title}</title>`)
      .replace(/<style[^]*<\/style>\s*|(?=<\/svg>\s*$)/, `<style>${DARK}</style>\n`)
      .replace(/<[^>]+>/g, (tag) => tag.replace(/ (?:class|ecmeta_\w+)="[^"]*"/g, '').replace(/\bzr\d+-/g, `${name}-`))
      .replace(/[\ufffe\uffff]/g, '\ufffd')
  } finally {
    chart.dispose()
  }
}
