// The issue: GitHub's Markdown, short enough for the body of one.
import { worst } from '../../../output/severity.js'
import { safe } from '../../../session/format.js'
import { joined, partsOf, t, type DocumentBlock, type Part, type Text } from './blocks.js'
import { behaviourOf } from './behaviour.js'
import { drillOf } from './drill.js'
import { lossTable } from './losses.js'
import { replayOf } from './replay.js'
import { captioned, controlOf, impactOf, othersHeading, othersOf, reproduceOf, shownOf } from './sections.js'
import { setupOf, summaryOf, titleOf } from './summary.js'
import { weightOf, type View } from './view.js'

const MOST_CUTS = 12
const MOST_LOSSES = 12
const MOST_EXCERPTS = 6
const LONGEST_CODE = 120

const entities = (text: string, special: RegExp): string => text.replace(special, (char) => `&#${char.charCodeAt(0)};`)

/** Inside code, GitHub makes no link, mention or emoji. Backticks serve wherever nothing could end them or a cell. */
function partOf(part: Part): string {
  if (typeof part === 'string') return part.replaceAll('~', '\\~')
  if ('badge' in part) {
    const word = entities(safe(part.badge), /[!-,./:-@[-`{-~]/g)
    return ['bad', 'window', 'error'].includes(part.tone) ? `**${word}**` : word
  }
  const text = safe(part.code.length > LONGEST_CODE ? `${part.code.slice(0, LONGEST_CODE)}…` : part.code)
  if (text.trim() === '') return ''
  return /[`|\\<>[\]&]/.test(text) ? `<code>${entities(text, /[!-/:-@[-`{-~]/g)}</code>` : `\`${text}\``
}

const inline = (text: Text): string => partsOf(text).map(partOf).join('')

function blockOf(block: DocumentBlock): string {
  switch (block.type) {
    case 'paragraph':
      return inline(block.text)
    case 'note':
      return `> ${inline(block.text)}`
    case 'list':
      return block.items.map((item) => `- ${inline(item)}`).join('\n')
    case 'listing': {
      const fence = '`'.repeat(Math.max(2, ...(block.text.match(/`+/g) ?? []).map(({ length }) => length)) + 1)
      return [`${fence}text`, ...block.text.split(/\r?\n/).map(safe), fence].join('\n')
    }
    case 'table':
      return [
        block.columns.map(({ title }) => inline(title)),
        block.columns.map(({ figures }) => (figures ? '--:' : '---')),
        ...block.rows.map((cells) => cells.map((lines) => lines.map(inline).join('<br>'))),
      ]
        .map((cells) => `| ${cells.join(' | ')} |`)
        .join('\n')
  }
}

function excerptsOf(view: View): DocumentBlock[] {
  const { excerpts, colon } = view.words
  const quoted = view.evidence.findings.filter(({ excerpt, errorMessage }) => excerpt ?? errorMessage)
  return worst(quoted, MOST_EXCERPTS, weightOf).flatMap((finding) => {
    const where = t`${joined(view.name(finding.session), ' ')}, ${view.place(finding)}${colon}`
    return [
      ...captioned([where, excerpts.error], finding.errorMessage),
      ...captioned([where, excerpts.end], finding.excerpt),
    ]
  })
}

export function issueOf(view: View): string {
  const { headings, colon } = view.words
  const { losses = [] } = view.evidence
  const sections: [string, DocumentBlock[]][] = [
    [headings.summary, summaryOf(view)],
    [headings.behaviour, behaviourOf(view)],
    [headings.drill, drillOf(view)],
    [headings.setup, [{ type: 'list', items: setupOf(view).map(([name, value]) => [name, colon, value]) }]],
    [headings.losses, [...lossTable(view, losses.slice(0, MOST_LOSSES)), ...shownOf(view, MOST_LOSSES, losses.length)]],
    [headings.impact, impactOf(view, MOST_CUTS)],
    [othersHeading(view), othersOf(view)],
    [headings.control, controlOf(view)],
    [headings.replay, replayOf(view)],
    [headings.excerpts, excerptsOf(view)],
    [headings.reproduce, reproduceOf(view)],
  ]
  const body = sections.flatMap(([heading, blocks]) =>
    blocks.length > 0 ? [`## ${heading}`, ...blocks.map(blockOf)] : [],
  )
  return `${[`# ${titleOf(view)}`, ...body].join('\n\n')}\n`
}
