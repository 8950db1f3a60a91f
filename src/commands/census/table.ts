// One row for each affected session, under its parent. The worst family is first, and each is in the order of time.
import type { SessionReport } from '../../census/census.js'
import { droppedCalls } from '../../census/cost.js'
import type { Page } from '../../output/page.js'
import { severityOf } from '../../output/severity.js'
import { addTable, type Column } from '../../output/table.js'
import { DELIVERIES, type Finding } from '../../session/finding.js'
import { BLANK, number, percent, plural, safe, sessionName, shortId, shortPlace } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { worstFirst, type Weigh } from './ranking.js'

const COLUMNS: Column[] = [
  { title: 'Session', least: 18 },
  { title: 'Finding', least: 18 },
  { title: 'Step', right: true, spare: 4 },
  { title: 'Output/cap', right: true, spare: 2 },
  { title: 'Window', right: true, spare: 3 },
  { title: 'Dropped', least: 18, spare: 1 },
]
const DEEPEST_INDENT = 4
/** As bad as an error that ended a turn. */
const DAMAGE_WEIGHT = 4

export function addSessionTable(page: Page, sessions: readonly SessionReport[], limit: number, weigh: Weigh): void {
  const affected = sessions.filter((session) => session.findings.length > 0 || session.damaged)
  const worstOf = new Map(affected.map((session) => [session, worstFirst(session.findings, weigh)[0]]))
  const shown = worstFirst(affected, (session) => {
    const finding = worstOf.get(session)
    return finding ? weigh(finding) : DAMAGE_WEIGHT
  }).slice(0, limit)
  if (shown.length === 0) return
  const byFile = new Map(sessions.map((session) => [session.file, session]))
  const parentOf = (session: SessionReport): SessionReport | undefined => byFile.get(session.parentFile ?? '')
  // Each is followed by its ancestors, so the top of the worst family is the first top.
  const needed = new Set<SessionReport>()
  for (const session of shown)
    for (let one: SessionReport | undefined = session; one && !needed.has(one); one = parentOf(one)) needed.add(one)
  const listed = sessions.filter((session) => needed.has(session))
  const children = groupBy(listed, parentOf)
  const rows: string[][] = []
  // A family can be deeper than the call stack.
  const waiting: { session: SessionReport; depth: number; isLast: boolean }[] = []
  const wait = (siblings: readonly SessionReport[], depth: number): void =>
    siblings.toReversed().forEach((session, index) => waiting.push({ session, depth, isLast: index === 0 }))
  const addRows = (heads: readonly SessionReport[], firstDepth: number): void => {
    wait(heads, firstDepth)
    while (waiting.length > 0) {
      const { session, depth, isLast } = waiting.pop()!
      const branch = depth === 0 ? '' : `${' '.repeat(Math.min(depth, DEEPEST_INDENT) * 2 - 2)}${isLast ? '└' : '├'} `
      rows.push([branch + sessionName(session), ...cellsOf(page, session, worstOf.get(session))])
      wait(children.get(session) ?? [], depth + 1)
    }
  }
  // A parent that was filtered out, or not given, still heads its children.
  const headOf = (top: SessionReport): string | SessionReport => top.parent ?? top
  const tops = groupBy(children.get(undefined) ?? [], headOf)
  for (const parent of new Set([...needed].filter((session) => !parentOf(session)).map(headOf))) {
    if (typeof parent === 'string') rows.push([page.style.dim(`${shortId(parent)} (parent)`)])
    addRows(tops.get(parent)!, typeof parent === 'string' ? 1 : 0)
  }
  page.gap()
  addTable(page, COLUMNS, rows)
  if (shown.some((session) => worstOf.get(session)?.inferredFrom.length)) page.text(page.style.dim('* inferred'))
  if (shown.length < affected.length)
    page.text(
      `The worst ${number(shown.length)} of ${plural(affected.length, 'affected session')}; --all lists them all.`,
    )
}

function cellsOf(page: Page, session: SessionReport, finding: Finding | undefined): string[] {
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
