import { PALETTE } from './palette.js'

const colours = (scheme: 0 | 1): string =>
  Object.entries(PALETTE)
    .map(([name, pair]) => `--${name}: ${pair[scheme]};`)
    .join(' ')

const TONES = ['bad', 'window', 'error', 'good', 'doubt']

export const STYLE = `
:root { color-scheme: light dark; ${colours(0)} }
@media (prefers-color-scheme: dark) { :root { ${colours(1)} } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.55 -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', sans-serif; overflow-wrap: anywhere; }
main { max-width: 1160px; margin: 0 auto; padding: 40px 24px 64px; }
h1 { margin: 0 0 16px; font-size: clamp(22px, 4vw, 32px); line-height: 1.2; text-wrap: balance; letter-spacing: -0.01em; }
h2 { margin: 0 0 12px; font-size: 19px; }
p, ul { margin: 10px 0; max-width: 90ch; }
a { color: var(--muted); }
code, pre { font: 0.88em/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: 10px 0; padding: 12px; background: var(--page); border-radius: 8px; white-space: pre-wrap; }
nav { display: flex; flex-wrap: wrap; gap: 4px 18px; margin: 20px 0; font-size: 14px; }
section, .tile { background: var(--card); border: 1px solid var(--line); border-radius: 12px; }
section { margin: 16px 0; padding: 22px 24px; }
.facts { display: flex; flex-wrap: wrap; gap: 10px 32px; margin: 0; }
.facts dt, .tile span, figcaption, th, td > div + div, .table ~ p, .table ~ ul, figure + p { color: var(--muted); font-size: 13px; }
.facts dd { margin: 0; }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 16px; margin-top: 24px; }
.tile { padding: 16px 20px; }
.tile b { display: block; font-size: clamp(22px, 4vw, 32px); line-height: 1.2; font-variant-numeric: tabular-nums; }
.note { padding: 8px 14px; border-left: 3px solid var(--doubt); background: var(--page); }
.badge { padding: 0 8px; border: 1px solid; border-radius: 99px; font-size: 12.5px; white-space: nowrap; color: var(--muted); }
${TONES.map((tone) => `.badge.${tone}, .tile.${tone} b { color: var(--${tone}); }`).join('\n')}
figure { margin: 12px 0 20px; }
figure svg { display: block; width: 100%; height: auto; }
.medium, .narrow { display: none; }
.medium { max-width: 800px; }
.narrow { max-width: 400px; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
td :is(code, bdi) { overflow-wrap: anywhere; }
th, td { padding: 9px 8px; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th { font-weight: 600; vertical-align: bottom; }
:is(th, td):first-child { padding-left: 0; }
.figures { text-align: right; }
#replay :is(td, .badge) { white-space: nowrap; }
#replay td:last-child { white-space: normal; }
td .badge { display: inline-block; border-radius: 11px; white-space: normal; }
section:not(#replay) table { table-layout: fixed; }
:is(#impact, #losses, #others) .figures + :not(.figures) { padding-left: 24px; }
#impact th { width: 19%; }
#impact th:is(:first-child, :nth-child(4)) { width: 16%; }
#impact th:last-child { width: 30%; }
:is(#losses, #others) th:first-child { width: 40%; }
#losses th:last-child { width: 26%; }
#others th.figures { width: 10%; }
#impact td:last-child > div:nth-child(odd), :is(#behaviour, #replay) td > div + div { color: inherit; font-size: inherit; }
details { border-top: 1px solid var(--line); }
summary { margin-left: 18px; padding: 9px 0; list-style-position: outside; cursor: pointer; }
summary > * { margin-right: 6px; }
details > :not(summary) { margin-left: 18px; }
details.fold > :not(summary) { margin-left: 0; }
details[open] { padding-bottom: 14px; }
@media (max-width: 1119px) {
  .wide { display: none; }
  .medium { display: block; }
}
@media (max-width: 699px) {
  .medium { display: none; }
  .narrow { display: block; }
}
@media (max-width: 900px) {
  table { font-size: 13px; }
  #replay :is(th, td) { padding-inline: 0 10px; }
}
@media (max-width: 779px) {
  table, tbody, tr { display: block; font-size: 14px; overflow-wrap: anywhere; }
  thead { display: none; }
  tr { padding: 10px 0; border-bottom: 1px solid var(--line); }
  td, td:first-child { display: grid; grid-template-columns: 7.5em minmax(0, 1fr); gap: 0 10px; padding: 2px 0; border: 0; }
  td.figures { text-align: left; }
  #replay :is(td, .badge) { white-space: normal; }
  :is(#impact, #losses, #others) .figures + :not(.figures) { padding-left: 0; }
  td::before { content: attr(data-title); grid-row: span 8; color: var(--muted); font-size: 13px; }
  td > div { grid-column: 2; }
  td:empty { display: none; }
}
@media (max-width: 640px) {
  main { padding: 24px 10px; }
  section { padding: 16px 12px; }
  .tiles { grid-template-columns: 1fr 1fr; gap: 10px; }
  .tile { padding: 12px; }
}
@media print { section { break-inside: avoid; } nav { display: none; } }
`
