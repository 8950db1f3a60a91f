// One row for each affected session, under its parent.
import type { SessionReport } from '../../census/census.js'
import { droppedCalls } from '../../census/cost.js'
import type { Page } from '../../output/page.js'
import { severityOf, worst, worstFinding } from '../../output/severity.js'
import { addTable, type Column } from '../../output/table.js'
import { DELIVERIES } from '../../session/finding.js'
import { BLANK, number, percent, plural, safe, sessionName, shortId, shortPlace } from '../../session/format.js'
import { groupBy } from '../../session/group.js'

const COLUMNS: Column[] = [
  { title: 'Session', least: 18 },
  { title: 'Finding', least: 18 },
  { title: 'Step', right: true, spare: 4 },
  { title: 'Output/cap', right: true, spare: 2 },
  { title: 'Window', right: true, spare: 3 },
  { title: 'Dropped', least: 18, spare: 1 },
]
const DEEPEST_INDENT = 4

export function addSessionTable(page: Page, sessions: readonly SessionReport[], limit: number): void {
  const affected = sessions.filter((session) => session.findings.length > 0 || session.damaged)
  const shown = worst(affected, limit, (session) => {
    const finding = worstFinding(session)
    return finding ? severityOf(finding) : 4
  })
  if (shown.length === 0) return
  const byFile = new Map(sessions.map((session) => [session.file, session]))
  const parentOf = (session: SessionReport): SessionReport | undefined => byFile.get(session.parentFile ?? '')
  const needed = new Set(shown)
  for (const session of needed) needed.add(parentOf(session) ?? session)
  const listed = sessions.filter((session) => needed.has(session))
  const children = groupBy(listed, parentOf)
  const rows: string[][] = []
  const addRows = (siblings: readonly SessionReport[], depth: number): void => {
    for (const session of siblings) {
      const branch =
        depth === 0
          ? ''
          : `${' '.repeat(Math.min(depth, DEEPEST_INDENT) * 2 - 2)}${session === siblings.at(-1) ? '└' : '├'} `
      rows.push([branch + sessionName(session), ...cellsOf(page, session)])
      addRows(children.get(session) ?? [], depth + 1)
    }
  }
  // A parent that was filtered out, or not given, still heads its children.
  for (const [parent, tops] of groupBy(children.get(undefined) ?? [], (session) => session.parent ?? session)) {
    if (typeof parent === 'string') rows.push([page.style.dim(`${shortId(parent)} (parent)`)])
    addRows(tops, typeof parent === 'string' ? 1 : 0)
  }
  page.gap()
  addTable(page, COLUMNS, rows)
  if (shown.some((session) => worstFinding(session)?.inferredFrom.length)) page.text(page.style.dim('* inferred'))
  if (shown.length < affected.length)
    page.text(
      `The worst ${number(shown.length)} of ${plural(affected.length, 'affected session')}; --all lists them all.`,
    )
}

function cellsOf(page: Page, session: SessionReport): string[] {
  const finding = worstFinding(session)
  const damage = session.damaged ? page.style.yellow('damaged') : ''
  if (!finding) return [damage]
  const others = session.findings.length - 1
  const kind = `${finding.kind}${finding.inferredFrom.length > 0 ? '*' : ''}${others > 0 ? ` +${others}` : ''}`
  const { outputTokens, cap, promptTokens, contextWindow } = finding
  const measured = outputTokens !== null || severityOf(finding) >= 5
  return [
    [severityOf(finding) >= 4 ? page.style.red(kind) : kind, damage].filter(Boolean).join(', '),
    shortPlace(finding),
    measured ? `${number(outputTokens, BLANK)}/${number(cap, BLANK)}` : '',
    measured ? percent(promptTokens, contextWindow, BLANK) : '',
    droppedCell(session),
  ]
}

function droppedCell({ findings }: SessionReport): string {
  const calls = findings.flatMap(droppedCalls)
  const [only] = calls
  if (only && calls.length === 1) return `${safe(only.name)} ${only.delivery ?? ''}`
  const groups = groupBy(calls, (call) => call.delivery ?? 'other')
  return [...DELIVERIES, 'other']
    .flatMap((delivery) => [...groups].filter(([key]) => key === delivery))
    .map(([delivery, group]) => `${group.length} ${delivery}`)
    .join(', ')
}
