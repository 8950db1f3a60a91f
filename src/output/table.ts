// Borderless tables that fit the screen.
import stringWidth from 'fast-string-width'
import { wrapAnsi } from 'fast-wrap-ansi'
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

interface Fitted extends Column {
  index: number
  width: number
}

export function addTable(page: Page, columns: readonly Column[], rows: readonly (readonly string[])[]): void {
  const fitted = fit(columns, rows, page.screen.width)
  const titles = columns.map(({ title }) => page.style.bold(title))
  const rule = columns.map((_, index) => '─'.repeat(fitted.find((column) => column.index === index)?.width ?? 0))
  for (const row of [titles, rule.map(page.style.dim), ...rows]) {
    const cells = fitted.map(({ index }) => (row[index] ?? '').split('\n'))
    for (let line = 0; cells.some((cell) => line < cell.length); line++) {
      const parts = fitted.map((column, place) => aligned(cells[place]![line] ?? '', column))
      page.line(parts.join(' '.repeat(GAP)).trimEnd())
    }
  }
  const hidden = columns.filter((_, index) => !fitted.some((column) => column.index === index))
  if (hidden.length > 0) page.text(page.style.dim(`Too narrow for: ${hidden.map(({ title }) => title).join(', ')}.`))
}

function aligned(text: string, { width, right }: Fitted): string {
  if (stringWidth(text) > width)
    text = `${wrapAnsi(text, width - 1, { hard: true, wordWrap: false, trim: false }).split('\n')[0]}…`
  const padding = ' '.repeat(Math.max(0, width - stringWidth(text)))
  return right ? padding + text : text + padding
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
