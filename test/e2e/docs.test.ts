// Every command that the manual or the help shows is run, in a folder where its paths hold the synthetic incident.
import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { saveSession } from '../../fixtures/save.js'
import { recording } from '../../reports/recording.js'
import { referencePage } from '../../reports/reference.js'
import { BIN, DONE, INCIDENT, ROOT, cli, scratch, started } from '../support/helpers.js'

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)]
const OTHER_PAGES = ['CHANGELOG.md', 'reports/README.md', 'reports/releases.md', 'fixtures/incident/README.md']
const textOf = (page) => readFileSync(join(ROOT, page), 'utf8')
const commandsIn = (text) => text.match(/(?<=^ *)cutoff(?: [^#\n]*|$)/gm) ?? []
const shellOf = (page) => [...textOf(page).matchAll(/```sh\n([^]*?)```/g)].flatMap(([, block]) => commandsIn(block))

const NAMES = cli(['--help']).stdout.match(/(?<=^ {2})[a-z]+(?= \[options\])/gm)
const EXAMPLES = NAMES.map((name) => commandsIn(cli([name, '--help']).stdout.split('Example:')[1] ?? ''))

/** These need a provider, or a harness that the suite does not install; `npm run test:harnesses` drills the real ones. */
const NEEDS_HARNESS = /drill .*(?:--harness|my-agent)|^cutoff relay |--upstream /

async function workspace() {
  const folder = scratch()
  for (const copy of ['.dsh', 'recordings', 'before', 'after'])
    cpSync(INCIDENT, join(folder, copy), { recursive: true })
  await saveSession(join(folder, '.dsh'), started({ model: 'other-model' }).respond(DONE).endTurn())
  writeFileSync(join(folder, '.dsh/settings.yaml'), 'llm-deepseek:\n  maxTokens: 32000\n')
  for (const linked of ['fixtures', 'examples']) symlinkSync(join(ROOT, linked), join(folder, linked))
  mkdirSync(join(folder, 'bin'))
  writeFileSync(join(folder, 'bin/cutoff'), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, { mode: 0o755 })
  return folder
}

/** The incident fails a gate, and is too small for a gated comparison. */
const worstStatus = (line) => (line.includes('--fail-on-regression') ? 2 : Number(/^cutoff (?:check|drill)/.test(line)))

/** In order, since one may read what another wrote. */
async function failuresOf(commands) {
  const cwd = await workspace()
  const env = { HOME: cwd, PATH: `${join(cwd, 'bin')}:${process.env.PATH}` }
  return commands
    .filter((line) => !NEEDS_HARNESS.test(line))
    .map((line) => ({ line, ...spawnSync(line, { shell: true, cwd, env, encoding: 'utf8' }) }))
    .filter(({ line, status }) => (status ?? Infinity) > worstStatus(line))
    .map(({ line, stderr }) => `${line}: ${stderr}`)
}

describe('the manual', () => {
  test.each(PAGES.filter((page) => shellOf(page).length > 0))('the commands of %s run', async (page) => {
    expect(await failuresOf(shellOf(page))).toEqual([])
  })

  test('each command has an example in its help, which runs', async () => {
    expect(NAMES).toHaveLength(14)
    expect(EXAMPLES.map(([line]) => line?.split(' ')[1])).toEqual(NAMES)
    expect(await failuresOf(EXAMPLES.flat())).toEqual([])
  })

  test.each(Object.entries({ referencePage, recording }))('%s is current: `npm run reports` rewrites it', (_, make) => {
    const { path, content } = make(ROOT)
    expect(textOf(path)).toBe(content)
  })

  test('every export of the library is named', async () => {
    const names = Object.keys(await import('../../dist/index.js'))
    expect(names.filter((name) => !new RegExp(`\`${name}[\`(]`).test(textOf('docs/library.md')))).toEqual([])
  })

  test('every name that an example imports is exported', async () => {
    const entries = {
      '': await import('../../dist/index.js'),
      '/engine': await import('../../dist/engine/index.js'),
      '/wire': await import('../../dist/wire/index.js'),
      '/fetch': await import('../../dist/relay/index.js'),
    }
    const imports = [
      ...PAGES.map(textOf)
        .join('')
        .matchAll(/import { (.*) } from 'agent-cutoff(.*)'/g),
    ]
    const missing = imports.flatMap(([, names, entry]) => names.split(', ').filter((name) => !entries[entry][name]))
    expect([imports.length >= 3, missing]).toEqual([true, []])
  })

  test.each([...PAGES, ...OTHER_PAGES])('the links of %s lead somewhere', (page) => {
    const anchorsOf = (file) =>
      [...textOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      )
    const broken = [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page
      return !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor))
    })
    expect(broken.map(([link]) => link)).toEqual([])
  })
})
