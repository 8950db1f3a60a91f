// Keeps the results in scoreboard.json, and writes docs/scoreboard.md and the README's totals from them.
import { readFileSync, writeFileSync } from 'node:fs'
import { ENTRANTS } from './entrants.js'
import { BEYOND_THE_LOG, BEYOND_THE_RELAY, NOTES } from './limits.js'

const SAVED = new URL('scoreboard.json', import.meta.url)
const PAGE = new URL('../../../docs/scoreboard.md', import.meta.url)
const README = new URL('../../../README.md', import.meta.url)
const TOTALS = /(?<=<!-- scoreboard -->\n)[^]*?(?=<!-- \/scoreboard -->)/

/** Tokens are rounded, since the length of the scratch folder's path moves them a little. */
export const cellOf = ({ status, checks, outputTokens }) => ({
  status,
  faults: checks.filter((check) => check.status === 'fail').map(({ reason }) => reason),
  tokens: Math.round(outputTokens / 100) * 100,
})

/** By entrant, then by `direct` or `relay`, then by scenario. */
export const savedBoard = () => JSON.parse(readFileSync(SAVED, 'utf8'))

const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')
const code = (text) => `\`${text}\``
const anchorOf = ({ title }) => `#${title.toLowerCase().replaceAll('.', '').replaceAll(' ', '-')}`

function totalOf(cells) {
  const played = Object.values(cells).filter(({ status }) => status !== 'not-applicable')
  return `${played.filter(({ status }) => status === 'pass').length} of ${played.length}`
}

function spentOn({ 'oversized-write': { faults, tokens } }) {
  const figure = `${tokens.toLocaleString('en')}${faults.includes('too-many-requests') ? '+' : ''}`
  return faults.some((fault) => fault.startsWith('file-')) ? `${figure}, lost` : figure
}

const totals = (board, page) =>
  table(
    ['Harness', 'Drills passed', 'With the relay', 'Tokens for one file', 'With the relay'],
    ENTRANTS.map((entrant) => {
      const { direct, relay } = board[entrant.id]
      return [
        `[${entrant.title}](${page}${anchorOf(entrant)})`,
        ...[direct, relay].map(totalOf),
        ...[direct, relay].map(spentOn),
      ]
    }),
  )

function grid(board, way) {
  const names = Object.keys(board[ENTRANTS[0].id][way])
  const markOf = (entrant, name) => {
    const { status } = board[entrant.id][way][name]
    return status === 'fail' ? `[**fail**](${anchorOf(entrant)})` : status === 'not-applicable' ? '-' : status
  }
  return table(
    ['Scenario', ...ENTRANTS.map(({ title }) => title)],
    names.map((name) => [code(name), ...ENTRANTS.map((entrant) => markOf(entrant, name))]),
  )
}

function section(board, { id, title }) {
  const failures = ['direct', 'relay'].flatMap((way) =>
    Object.entries(board[id][way])
      .filter(([, { status }]) => status === 'fail')
      .map(([name, { faults }]) => [
        code(`npm run drill -- ${id} ${name}${way === 'relay' ? ' --relay' : ''}`),
        faults.join(', '),
      ]),
  )
  const notes = [
    ...(NOTES[id] ? [`- ${NOTES[id]}`] : []),
    ...Object.entries(BEYOND_THE_RELAY[id] ?? {}).map(
      ([name, why]) => `- The relay cannot help in ${code(name)}. ${why}`,
    ),
    ...Object.entries(BEYOND_THE_LOG[id] ?? {}).map(
      ([name, { why }]) => `- The census of its log differs in ${code(name)}. ${why}`,
    ),
  ]
  return [`### ${title}`, table(['To reproduce', 'Reasons'], failures), notes.join('\n')].filter(Boolean).join('\n\n')
}

const pageOf = (board) => `# Scoreboard

\`npm run test:harnesses\` writes this page, from the [drill](drill.md) of each real harness. The model is scripted, and follows any notice.

${totals(board, '')}

Tokens are the model's output in \`oversized-write\`, to the nearest hundred: the same file for every harness, at a cap of 2,048. After "+" the drill stopped a harness that was still asking. A scenario that cannot happen to a harness ("-") is not counted.

## Direct

${grid(board, 'direct')}

## Through the relay

${grid(board, 'relay')}

## Failures

Each command, run in a clone, installs that version and plays that scenario. See [what it needs](drill.md#the-real-harnesses). Except where a note says otherwise, \`cutoff census\` of a harness's own log finds the same cuts, lost work and tokens as the drill.

${ENTRANTS.map((entrant) => section(board, entrant)).join('\n\n')}
`

/** Each file that is made from the board, with the text that it should hold. */
export const documentsOf = (board) => [
  [PAGE, pageOf(board)],
  [README, readFileSync(README, 'utf8').replace(TOTALS, () => `\n${totals(board, 'docs/scoreboard.md')}\n\n`)],
]

export function publish(board) {
  const json = JSON.stringify(board, null, 2).replace(/\{\s+"status"[^}]*\}/g, (cell) =>
    JSON.stringify(JSON.parse(cell)),
  )
  for (const [file, text] of [[SAVED, `${json}\n`], ...documentsOf(board)]) writeFileSync(file, text)
}
