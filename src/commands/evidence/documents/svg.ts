// A chart's options to SVG, drawn by ECharts with no browser. The same options always give the same text.
import { createRequire } from 'node:module'
import type * as ECharts from 'echarts'
import { PALETTE, light } from './palette.js'

/** With no browser to measure text, ECharts goes by the widths of the first of these. */
const FONT = "Arial, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', sans-serif"

/** One bundle with bars and points loads several times as fast as the modules that they need. */
const load = (): typeof ECharts =>
  createRequire(import.meta.url)('echarts/dist/echarts.common.min.js') as typeof ECharts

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
  option: ECharts.EChartsOption
}

export function svgOf({ name, title, width, height, option }: Chart): string {
  const chart = load().init(null, null, { renderer: 'svg', ssr: true, width, height })
  try {
    const textStyle = { fontFamily: FONT, color: light('muted') }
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
