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
import { behaviourOf } from './behaviour.js'
import { chartOf, type ChartName } from './charts.js'
import { drillOf } from './drill.js'
import { budgetCuts } from './lanes.js'
import { lossTable } from './losses.js'
import { replayOf } from './replay.js'
import {
  callLines,
  captioned,
  controlOf,
  impactOf,
  kindOf,
  othersHeading,
  othersOf,
  reproduceOf,
  shownOf,
} from './sections.js'
import { STYLE } from './style.js'
import { setupOf, summaryOf, titleOf } from './summary.js'
import { tilesOf, type Tile } from './tiles.js'
import { weightOf, type View } from './view.js'

const MOST_CUTS = 12
/** The rest of a list is folded away. */
const UNFOLDED = 12
const MOST_FAULTLESS = 200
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

const tileOf = ({ figure, name, tone }: Tile): string =>
  `<div class="tile ${tone}"><b>${escaped(figure)}</b><span>${escaped(name)}</span></div>`

const fold = (title: string, parts: readonly string[]): string[] =>
  parts.length > 0 ? [`<details class="fold"><summary>${escaped(title)}</summary>${parts.join('\n')}</details>`] : []

function lossesOf(view: View): string[] {
  const { losses = [] } = view.evidence
  const table = (from: number, to?: number): string[] => lossTable(view, losses.slice(from, to)).map(blockOf)
  return [...table(0, UNFOLDED), ...fold(view.words.more(losses.length - UNFOLDED), table(UNFOLDED))]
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
    view.badge(words.endings, view.ending(session)),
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

/** Every session with a fault is there, the worst first. */
function sessionsOf(view: View): string[] {
  const { words } = view
  const weighed = view.evidence.sessions.map((session) => ({ session, weight: view.weight(session) }))
  const affected = weighed.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight)
  const faultless = weighed.filter(({ weight }) => weight === 0)
  const rows = (some: typeof weighed): string[] => some.map(({ session }) => sessionOf(view, session))
  const notable = worst(faultless, MOST_FAULTLESS, ({ session }) => view.findingsOf(session.id).length)
  const rest = [...rows(notable), ...shownOf(view, notable.length, faultless.length).map(blockOf)]
  return [
    ...rows(affected.slice(0, UNFOLDED)),
    ...fold(words.more(affected.length - UNFOLDED), rows(affected.slice(UNFOLDED))),
    ...(weighed.length > UNFOLDED ? fold(words.faultless(faultless.length), rest) : rest),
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
    const forms =
      form('wide', charts.get(name)) +
      form('medium', chartOf(view, name, 'medium')) +
      form('narrow', chartOf(view, name, 'narrow'))
    return [`<figure><figcaption>${caption}</figcaption>${forms}</figure>`, ...html(after)]
  }
  const contents: Partial<Record<keyof typeof words.headings, string[]>> = {
    summary: html(summaryOf(view)),
    losses: lossesOf(view),
    behaviour: html(behaviourOf(view)),
    drill: html(drillOf(view)),
    impact: [
      ...figure('budget', ...shownOf(view, budgetCuts(view).length, view.cuts.length)),
      ...html(impactOf(view, MOST_CUTS)),
    ],
    limits: figure('limits', paragraph(words.limitsNote)),
    others: html(othersOf(view)),
    family: [...figure('outcomes'), ...figure('timeline')],
    control: html(controlOf(view)),
    replay: html(replayOf(view)),
    sessions: sessionsOf(view),
    reproduce: html(reproduceOf(view)),
  }
  const headings = { ...words.headings, others: othersHeading(view) }
  const sections = Object.entries(contents)
    .filter(([, parts]) => parts.length > 0)
    .map(([id, parts]) => ({ id, parts, heading: escaped(headings[id as keyof typeof contents]) }))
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
<div class="tiles">${tilesOf(view).map(tileOf).join('')}</div>
<nav>${sections.map(({ id, heading }) => `<a href="#${id}">${heading}</a>`).join('')}</nav>
${sections.map(({ id, heading, parts }) => `<section id="${id}"><h2>${heading}</h2>\n${parts.join('\n')}\n</section>`).join('\n')}
</main>
</body>
</html>
`
}
