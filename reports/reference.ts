// The manual's reference of commands and options, from the same declarations as `--help`.
import { readFileSync } from 'node:fs'
import type { Argument, Command, Option } from 'commander'
import { program } from '../src/cli.js'
import { groupBy } from '../src/session/group.js'

const PAGE = 'docs/commands.md'
const GENERATED = /(?<=<!-- reference\b.*-->\n)[^]*(?=<!-- \/reference -->)/
/** What this many commands declare alike is listed once. */
const SHARED_FROM = 3

const code = (text: string): string => `\`${text}\``
const plain = (text: string): string => text.replace(/[\\|<*~$]/g, '\\$&')

function rowOf(one: Argument | Option): string {
  const choices = one.argChoices ? `: ${one.argChoices.map(code).join(', ')}` : ''
  return `${code('flags' in one ? one.flags : one.name())} | ${plain(one.description)}${choices}`
}

const rowsOf = (command: Command): string[] =>
  [...command.registeredArguments, ...command.createHelp().visibleOptions(command)]
    .filter((one) => one.name() !== 'help')
    .map(rowOf)

const table = (rows: readonly string[], heads: readonly string[] = ['Option', 'Meaning']): string[] =>
  rows.length > 0 ? [[heads.join(' | '), heads.map(() => '---').join('|'), ...rows].join('\n')] : []

function reference(commands: readonly Command[]): string {
  const takers = (row: string): Command[] => commands.filter((command) => rowsOf(command).includes(row))
  const names = (some: readonly Command[]): string => some.map((command) => code(command.name())).join(', ')
  const whose = (row: string): string => {
    const others = commands.filter((command) => !takers(row).includes(command))
    if (others.length === 0) return 'All'
    return others.length < commands.length / 2 ? `All but ${names(others)}` : names(takers(row))
  }
  const shared = [...new Set(commands.flatMap(rowsOf))].filter((row) => takers(row).length >= SHARED_FROM)
  const sharedRows = [...groupBy(shared, whose)].flatMap(([who, rows]) =>
    rows.map((row, index) => `${row} | ${index === 0 ? who : 'The same'}`),
  )
  return [
    '## Shared options',
    ...table(sharedRows, ['Option', 'Meaning', 'Commands']),
    ...commands.flatMap((command) => [
      `## ${code(command.name())}`,
      `${plain(command.summary() || command.description()).replace(/^./, (first) => first.toUpperCase())}.`,
      ...table(rowsOf(command).filter((row) => !shared.includes(row))),
    ]),
  ].join('\n\n')
}

/** The page under `root`, with its generated part written afresh. */
export function referencePage(root: string): { path: string; content: string } {
  const page = readFileSync(`${root}/${PAGE}`, 'utf8')
  if (!GENERATED.test(page)) throw new Error(`${PAGE} has lost the comments that mark its reference`)
  return { path: PAGE, content: page.replace(GENERATED, () => `\n${reference(program().commands)}\n\n`) }
}
