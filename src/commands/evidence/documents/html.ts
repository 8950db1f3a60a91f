// The report: one page with no script, which asks for nothing from anywhere.
import { worst } from '../../../output/severity.js'
import { escaped } from '../../../output/text.js'
import { shortId } from '../../../session/format.js'
import type { EvidenceFinding, EvidenceSession } from '../schema.js'
import {
  code,
  joined,
  paragraph,
  partsOf,
  plainText,
  present,
  t,
  type DocumentBlock,
  type Part,
  type Table,
  type Text,
} from './blocks.js'
import { chartOf, type ChartName } from './charts.js'
import { budgetCuts, timelineSessions } from './lanes.js'
import {
  callLines,
  captioned,
  controlOf,
  impactOf,
  kindOf,
  othersOf,
  replayOf,
  reproduceOf,
  rulesOf,
  shownOf,
} from './sections.js'
import { STYLE } from './style.js'
import { lostIn, setupOf, summaryOf, titleOf, wasteOf } from './summary.js'
import { weightOf, type View } from './view.js'

const MOST_CUTS = 40
const MOST_SESSIONS = 100
const MOST_FINDINGS = 20

function partOf(part: Part): string {
  if (typeof part === 'string') return escaped(part)
  if ('badge' in part) return `<span class="badge ${part.tone}">${escaped(part.badge)}</span>`
  return part.prose ? `<bdi>${escaped(part.code)}</bdi>` : `<code>${escaped(part.code)}</code>`
}

const inline = (text: Text): string => partsOf(text).map(partOf).join('')

/** On a phone each row becomes a card, and each cell shows its column's title. */
function tableOf({ columns, rows }: Table): string {
  const kinds = columns.map(({ figures }) => (figures ? ' class="figures"' : ''))
  const head = columns.map(({ title }, index) => `<th scope="col"${kinds[index]}>${inline(title)}</th>`)
  const cell = (lines: readonly Text[], index: number): string => {
    const content = lines.map((line) => `<div>${inline(line)}</div>`).join('')
    return `<td${kinds[index]} data-title="${escaped(plainText(columns[index]!.title))}">${content}</td>`
  }
  const body = rows.map((cells) => `<tr>${cells.map(cell).join('')}</tr>\n`)
  return `<div class="table"><table>\n<thead><tr>${head.join('')}</tr></thead>\n<tbody>\n${body.join('')}</tbody></table></div>`
}

function blockOf(block: DocumentBlock): string {
  switch (block.type) {
    case 'paragraph':
      return `<p>${inline(block.text)}</p>`
    case 'note':
      return `<p class="note">${inline(block.text)}</p>`
    case 'list':
      return `<ul>${block.items.map((item) => `<li>${inline(item)}</li>`).join('')}</ul>`
    case 'listing':
      return `<pre>${block.text.split(/\r?\n/).map(escaped).join('\n')}</pre>`
    case 'table':
      return tableOf(block)
  }
}

const factsOf = (facts: readonly [string, Text][]): string =>
  `<dl class="facts">${facts.map(([name, value]) => `<div><dt>${escaped(name)}</dt><dd>${inline(value)}</dd></div>`).join('')}</dl>`

function tilesOf(view: View): string {
  const { totals } = view.evidence
  const { tiles } = view.words
  const waste = wasteOf(view, '≥', view.words.unknown)
  const tile = (value: string, name: string, bad: boolean): string =>
    `<div class="tile${bad ? ' bad' : ''}"><b>${escaped(value)}</b><span>${escaped(name)}</span></div>`
  const onlyFailures = view.cuts.length === 0 && totals.failedAttempts > 0
  const shown = onlyFailures
    ? (['sessions', 'failedAttempts', 'stalls', 'contextOverflows'] as const).map((key) =>
        tile(view.number(totals[key]), tiles[key], key !== 'sessions' && totals[key] > 0),
      )
    : [
        tile(`${view.number(totals.maxTokens)} / ${view.number(totals.sessions)}`, tiles.cut, totals.maxTokens > 0),
        tile(`${totals.unknown > 0 ? '≥' : ''}${view.number(lostIn(totals))}`, tiles.lost, lostIn(totals) > 0),
        tile(waste.tokens, tiles.tokens, false),
        tile(waste.minutes, tiles.minutes, false),
      ]
  return `<div class="tiles">${shown.join('')}</div>`
}

function findingBlocks(view: View, finding: EvidenceFinding): DocumentBlock[] {
  const { words } = view
  const { errorCode, silenceMs, calls } = finding
  const facts = present<Text>(
    view.place(finding),
    words.line(finding.line),
    errorCode !== null && code(errorCode),
    silenceMs !== null && words.silence((silenceMs / 1000).toFixed(1)),
  )
  const items = calls.slice(-MOST_FINDINGS).map((call) => joined(callLines(view, call), words.colon))
  return present<DocumentBlock>(
    paragraph(t`${kindOf(view, finding)}${words.colon}${joined(facts, words.comma)}`),
    items.length > 0 && { type: 'list', items },
    ...captioned(words.excerpts.error, finding.errorMessage),
    ...captioned(words.excerpts.end, finding.excerpt),
  )
}

function sessionOf(view: View, session: EvidenceSession): string {
  const { words } = view
  const findings = view.findingsOf(session.id)
  const shown = worst(findings, MOST_FINDINGS, weightOf)
  const badges = present<Text>(
    view.badge({}, session.outcome),
    session.simulated && { badge: words.simulated, tone: 'doubt' },
    session.damaged && { badge: words.session.damaged, tone: 'doubt' },
    findings.length > 0 && { badge: `${words.session.findings}${words.colon}${findings.length}`, tone: 'plain' },
  )
  const facts = present<[string, Text]>(
    ['ID', code(session.id)],
    session.parent !== null && [words.session.parent, code(shortId(session.parent))],
    [words.session.period, view.span(session.createdAt, session.lastEventAt)],
    [words.session.responses, view.number(session.responses)],
    [words.session.output, view.number(session.outputTokens)],
  )
  const blocks = [
    ...captioned(words.excerpts.title, session.title),
    ...captioned(words.excerpts.prompt, session.prompt),
    ...shown.flatMap((finding) => findingBlocks(view, finding)),
    ...shownOf(view, shown.length, findings.length),
  ]
  const summary = inline(joined([...view.name(session.id), ...badges], ' '))
  return `<details><summary>${summary}</summary>${factsOf(facts)}${blocks.map(blockOf).join('')}</details>`
}

function sessionsOf(view: View): string[] {
  const { sessions } = view.evidence
  const shown = worst(sessions, MOST_SESSIONS, (session) => view.weight(session))
  return [
    ...shown.map((session) => sessionOf(view, session)),
    ...shownOf(view, shown.length, sessions.length).map(blockOf),
  ]
}

/** `charts` holds the wide form of each chart that could be drawn. */
export function reportOf(view: View, charts: ReadonlyMap<ChartName, string>): string {
  const { words } = view
  const html = (blocks: DocumentBlock[]): string[] => blocks.map(blockOf)
  const figure = (name: ChartName, ...after: DocumentBlock[]): string[] => {
    const caption = escaped(words.charts[name])
    const form = (size: string, svg: string | null | undefined): string =>
      `<div class="${size}" role="img" aria-label="${caption}">${svg}</div>`
    if (!charts.has(name)) return []
    const forms = form('wide', charts.get(name)) + form('narrow', chartOf(view, name, 'narrow'))
    return [`<figure><figcaption>${caption}</figcaption>${forms}</figure>`, ...html(after)]
  }
  const contents: Partial<Record<keyof typeof words.headings, string[]>> = {
    summary: html(summaryOf(view)),
    impact: [
      ...figure('budget', ...shownOf(view, budgetCuts(view).length, view.cuts.length)),
      ...html(impactOf(view, MOST_CUTS)),
    ],
    limits: figure('limits', paragraph(words.limitsNote)),
    family: [
      ...figure('outcomes'),
      ...figure('timeline', ...shownOf(view, timelineSessions(view).length, view.evidence.sessions.length)),
    ],
    others: html(othersOf(view)),
    control: html(controlOf(view)),
    rules: html(rulesOf(view)),
    replay: html(replayOf(view)),
    sessions: sessionsOf(view),
    reproduce: html(reproduceOf(view)),
  }
  const sections = Object.entries(contents)
    .filter(([, parts]) => parts.length > 0)
    .map(([id, parts]) => ({ id, parts, heading: escaped(words.headings[id as keyof typeof contents]) }))
  const title = escaped(titleOf(view))
  return `<!doctype html>
<html lang="${words.tag}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${STYLE}</style>
</head>
<body>
<main>
<header><h1>${title}</h1>${factsOf(setupOf(view))}</header>
${tilesOf(view)}
<nav>${sections.map(({ id, heading }) => `<a href="#${id}">${heading}</a>`).join('')}</nav>
${sections.map(({ id, heading, parts }) => `<section id="${id}"><h2>${heading}</h2>\n${parts.join('\n')}\n</section>`).join('\n')}
</main>
</body>
</html>
`
}
