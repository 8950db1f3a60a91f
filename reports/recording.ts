// The README's terminal recording: the built CLI's output on the built-in incident, as an SVG that plays by CSS alone.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseAnsiSequences, type ParseToken } from 'ansi-sequence-parser'
import stringWidth from 'fast-string-width'
import { wrapAnsi } from 'fast-wrap-ansi'
import { create } from 'xmlbuilder2'

type Element = ReturnType<typeof create>

const LOGS = 'fixtures/incident'
const SCENES = [`census ${LOGS}`, `salvage ${LOGS} --out rescued`, `replay ${LOGS}`]
const ROWS = 24
const COLUMNS = 100
const CELL = { width: 8, height: 18 }
const MARGIN = 16
const SECONDS = { typing: 1, scene: 9 }
const BACKGROUND = '#0d1117'

function outputsOf(root: string): string[] {
  const cwd = mkdtempSync(join(tmpdir(), 'cutoff-recording-'))
  try {
    cpSync(join(root, LOGS), join(cwd, LOGS), { recursive: true })
    const env = { HOME: cwd, TZ: 'Asia/Shanghai', COLUMNS: String(COLUMNS), FORCE_COLOR: '1' }
    const bin = join(root, 'bin/cutoff.cjs')
    return SCENES.map((command) =>
      execFileSync(process.execPath, [bin, ...command.split(' ')], { cwd, env, encoding: 'utf8' }),
    )
  } finally {
    rmSync(cwd, { recursive: true })
  }
}

/** Longer output ends in an ellipsis. */
function screenOf(output: string): string[] {
  const lines = wrapAnsi(output.trimEnd(), COLUMNS, { hard: true, wordWrap: false, trim: false }).split('\n')
  return lines.length > ROWS ? [...lines.slice(0, ROWS), '…'] : lines
}

const classesOf = ({ foreground, decorations }: ParseToken): string =>
  [...(foreground?.type === 'named' ? [foreground.name] : []), ...decorations].join(' ')

/** Each run of words is fitted to its cells, so that columns line up in whatever fonts the reader has. */
function draw(parent: Element, line: string, row: number): void {
  let column = 0
  for (const token of parseAnsiSequences(line))
    for (const [run] of token.value.matchAll(/ +|[!-~]+(?: [!-~]+)*|[^ -~]+/g)) {
      const width = stringWidth(run)
      const place = { x: column * CELL.width, y: (row + 0.75) * CELL.height, textLength: width * CELL.width }
      if (run.trim()) parent.ele('text', { ...place, class: classesOf(token) || undefined }).txt(run)
      column += width
    }
}

function styleOf(): string {
  const period = SCENES.length * SECONDS.scene
  const at = (seconds: number): string => `${((100 * seconds) / period).toFixed(2)}%`
  return `
    text { font: 13.3px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #e6edf3 }
    .bold { font-weight: bold } .dim { fill: #8b949e }
    .red { fill: #ff7b72 } .green { fill: #3fb950 } .yellow { fill: #d29922 } .cyan { fill: #39c5cf }
    .scene + .scene, .cover { opacity: 0 }
    @media (prefers-reduced-motion: no-preference) {
      .scene { animation: scene ${period}s step-end var(--start) infinite }
      .output { animation: output ${period}s step-end var(--start) infinite }
      .cover { opacity: 1; animation: typing ${period}s steps(var(--keys)) var(--start) infinite }
    }
    @keyframes scene { 0% { opacity: 1 } ${at(SECONDS.scene)}, 100% { opacity: 0 } }
    @keyframes output { 0% { opacity: 0 } ${at(SECONDS.typing + 0.3)}, 100% { opacity: 1 } }
    @keyframes typing { ${at(SECONDS.typing)}, 100% { transform: translateX(calc(var(--keys) * ${CELL.width}px)) } }
  `
}

export function recording(root: string): { path: string; content: string } {
  const screens = outputsOf(root).map(screenOf)
  const width = COLUMNS * CELL.width + 2 * MARGIN
  const height = (1 + Math.max(...screens.map(({ length }) => length))) * CELL.height + 2 * MARGIN
  const svg = create().ele('http://www.w3.org/2000/svg', 'svg', { viewBox: `0 0 ${width} ${height}`, width, height })
  svg.ele('title').txt('cutoff on its built-in synthetic incident')
  svg.ele('style').txt(styleOf())
  svg.ele('rect', { width, height, rx: 8, fill: BACKGROUND })
  const terminal = svg.ele('g', { transform: `translate(${MARGIN} ${MARGIN})` })
  for (const [index, screen] of screens.entries()) {
    const typed = `cutoff ${SCENES[index]}`
    const style = `--start: ${index * SECONDS.scene}s; --keys: ${typed.length}`
    const scene = terminal.ele('g', { class: 'scene', style })
    draw(scene, `\x1b[32m$\x1b[39m ${typed}`, 0)
    const cover = { x: 2 * CELL.width, width: typed.length * CELL.width, height: CELL.height, fill: BACKGROUND }
    scene.ele('rect', { class: 'cover', ...cover })
    const output = scene.ele('g', { class: 'output' })
    screen.forEach((line, row) => draw(output, line, row + 1))
  }
  return { path: 'reports/recording.svg', content: `${svg.end({ headless: true, prettyPrint: true })}\n` }
}
