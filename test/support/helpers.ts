// Every log that these helpers make is synthetic.
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Random } from '../../fixtures/random.js'
import { saveSession } from '../../fixtures/save.js'
import { census } from '../../src/index.js'
import { SessionBuilder } from '../../src/harnesses/dsh/builder.js'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const BIN = join(ROOT, 'bin/cutoff.cjs')
export const INCIDENT = join(ROOT, 'fixtures/incident')
export const T0 = Date.UTC(2026, 8, 22, 10)
export const CAP = 2000

export const scratchRoot = mkdtempSync(join(tmpdir(), 'cutoff-test-'))
export const scratch = () => mkdtempSync(join(scratchRoot, 'case-'))

let sessions = 0

export function session(options = {}) {
  const random = new Random(++sessions)
  const settings = { cwd: '/srv/app', cap: CAP, contextWindow: 100_000 }
  return new SessionBuilder({ id: random.uuid(), createdAt: T0, random: random.next, ...settings, ...options })
}

/** A session with its first turn begun. */
export const started = (options = {}) => session(options).startTurn('Do the task.')

/** A subagent that is created after all that `after` has logged so far. */
export const childOf = (parent, options = {}, after = parent) =>
  started({ parent: parent.options.id, label: 'child', createdAt: after.now + 1000, ...options })

export const code = (chars) =>
  Array.from({ length: chars / 10 + 1 }, (_, line) => `const answer = "${String(line).padStart(9, '0')}"\n`)
    .join('')
    .slice(0, chars)
export const write = (file_path, content = 'text', more = {}) => ({
  name: 'write',
  args: { file_path, content },
  ...more,
})
export const bash = (command, more = {}) => ({ name: 'bash', args: { command }, ...more })
export const edit = (file_path, old_string, new_string) => ({
  name: 'edit',
  args: { file_path, old_string, new_string },
})

/** The call with the end of its last string cut off. */
export const unclosed = (call) => ({ ...call, args: JSON.stringify(call.args).slice(0, -2) })

/** A length finish at the cap. */
export const cut = (...calls) => ({ calls, finish: 'max-tokens', usage: { outputTokens: CAP } })
export const cutWrite = (path = 'src/a.ts', chars = 5000) => cut(unclosed(write(path, code(chars))))
export const DONE = { text: 'Done.' }

export async function homeWith(...builders) {
  const home = scratch()
  for (const builder of builders) await saveSession(home, builder)
  return home
}

export function fileWith(content, name = 'session.v3.jsonl.zstd', folder = scratch()) {
  const file = join(folder, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content)
  return file
}

export const textOf = (builder) => builder.batches.join('')

export const censusOf = async (...builders) => census([await homeWith(...builders)])

export const findingsOf = async (...builders) => (await censusOf(...builders)).sessions.flatMap((one) => one.findings)

/** A result without the names of its files, and so comparable across copies of a log. */
export const portable = (result, without = ['file', 'parentFile', 'cutFile']) =>
  JSON.parse(JSON.stringify(result, (key, value) => (without.includes(key) ? undefined : value)))

export function cli(args, { env = {}, input, cwd } = {}) {
  const settings = { PATH: process.env.PATH, TZ: 'UTC', HOME: scratchRoot, ...env }
  return spawnSync(process.execPath, [BIN, ...args], { encoding: 'utf8', env: settings, input, cwd, maxBuffer: 1e9 })
}
