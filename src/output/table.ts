// Borderless tables that fit the screen.
import Table from 'cli-table3'
import stringWidth from 'fast-string-width'
import type { Page } from './page.js'

export interface Column {
  title: string
  right?: boolean
  /** It may be cut down to this width. */
  least?: number
  /** When cutting is not enough, columns are left out, the highest of these first. */
  spare?: number
}

const GAP = 2
/** The library's layout time grows with the square of the rows, so it gets a few at a time. */
const ROWS_PER_BATCH = 40
const NO_BORDERS = Object.fromEntries(
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid'
    .split(' ')
    .map((name) => [name, '']),
)

interface Fitted extends Column {
  index: number
  width: number
}

export function addTable(page: Page, columns: readonly Column[], rows: readonly (readonly string[])[]): void {
  const fitted = fit(columns, rows, page.screen.width)
  const titles = columns.map(({ title }) => page.style.bold(title))
  const rule = columns.map((_, index) => '─'.repeat(fitted.find((column) => column.index === index)?.width ?? 0))
  const all = [titles, rule.map(page.style.dim), ...rows]
  for (let start = 0; start < all.length; start += ROWS_PER_BATCH) {
    const table = new Table({
      chars: { ...NO_BORDERS, middle: ' '.repeat(GAP) },
      style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
      colWidths: fitted.map(({ width }) => width),
      colAligns: fitted.map(({ right }) => (right ? 'right' : 'left')),
    })
    for (const row of all.slice(start, start + ROWS_PER_BATCH)) table.push(fitted.map(({ index }) => row[index] ?? ''))
    for (const line of table.toString().split('\n')) page.line(line.trimEnd())
  }
  const hidden = columns.filter((_, index) => !fitted.some((column) => column.index === index))
  if (hidden.length > 0) page.text(page.style.dim(`Too narrow for: ${hidden.map(({ title }) => title).join(', ')}.`))
}

function fit(columns: readonly Column[], rows: readonly (readonly string[])[], screenWidth: number): Fitted[] {
  const widest = (text: string): number => Math.max(1, ...text.split('\n').map((line) => stringWidth(line)))
  let fitted = columns.map((column, index) => ({
    ...column,
    index,
    width: rows.reduce((width, row) => Math.max(width, widest(row[index] ?? '')), widest(column.title)),
  }))
  const narrowest = ({ width, least = width }: Fitted): number => Math.min(width, least)
  const excess = (widthOf: (column: Fitted) => number): number =>
    fitted.reduce((sum, column) => sum + widthOf(column) + GAP, -GAP) - screenWidth
  const spares = fitted.filter(({ spare }) => spare).sort((a, b) => (b.spare ?? 0) - (a.spare ?? 0))
  for (const spare of spares) if (excess(narrowest) > 0) fitted = fitted.filter((column) => column !== spare)
  for (const column of fitted)
    column.width = Math.max(
      narrowest(column),
      column.width -
        Math.max(
          0,
          excess(({ width }) => width),
        ),
    )
  return fitted
}
