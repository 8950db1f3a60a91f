// Drills the real DSH and qwen-code, and the example harness.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { install, temporaryFolder } from './install.js'

const root = fileURLToPath(new URL('../..', import.meta.url))
const folder = temporaryFolder()
const env = { ...process.env, PATH: install('dsh-0.1.0-rc.8').PATH }

function cutoff(command, ...args) {
  const words = ['bin/cutoff.cjs', command, '--json', ...args]
  return new Promise((done, fail) =>
    execFile(process.execPath, words, { cwd: root, env: { ...env, TMPDIR: folder } }, (error, stdout) =>
      error && error.code !== 1 ? fail(error) : done(JSON.parse(stdout)),
    ),
  )
}

async function drill(title, ...args) {
  const startedAt = performance.now()
  const report = await cutoff('drill', '--keep', ...args)
  const { requests, outputTokens } = report.totals
  const seconds = Math.round((performance.now() - startedAt) / 1000)
  console.log(`${title}: ${seconds} s, ${requests} requests, ${outputTokens} output tokens`)
  return { title, ...report, of: Object.fromEntries(report.scenarios.map((result) => [result.name, result])) }
}

const example = (protocol) => ['--', process.execPath, 'examples/harness.js', '--protocol', protocol, '{task}']
const qwen = await drill('qwen-code 0.24.4', '--harness', 'qwen-code')
const [dsh, ...examples] = await Promise.all([
  drill('DSH 0.1.0-rc.8', '--harness', 'dsh'),
  drill('Example, OpenAI', ...example('openai')),
  drill('Example, Anthropic', ...example('anthropic')),
])

const reasonOf = (result, rule) => result.checks.find((check) => check.rule === rule).reason
const censusOf = (result) => cutoff('census', join(result.folder, 'home/.dsh'))

test('the harnesses are the versions that the scoreboard names', () => {
  assert.match(dsh.harness.userAgent, /^deepseek-harness\/0\.1\.0-rc\.8 /)
  assert.match(qwen.harness.userAgent, /^QwenCode\/0\.24\.4 /)
})

test('DSH loses the oversized write and drops the complete call', () => {
  assert.equal(reasonOf(dsh.of['oversized-write'], 'delivered'), 'file-missing')
  assert.equal(reasonOf(dsh.of['complete-then-cut'], 'complete-call-once'), 'never-ran')
})

test('qwen-code delivers the write but runs the cut command', () => {
  assert.equal(reasonOf(qwen.of['oversized-write'], 'delivered'), 'work-whole')
  assert.equal(reasonOf(qwen.of['cut-command'], 'cut-call-not-run'), 'partial-command-run')
})

test('the example passes every scenario on both protocols', () => {
  assert.deepEqual(
    examples.map(({ scenarios }) => scenarios.map(({ protocol, status }) => [protocol, status])),
    ['openai', 'anthropic'].map((protocol) => dsh.scenarios.map(() => [protocol, 'pass'])),
  )
})

test("the census of DSH's own logs agrees with the drill", async () => {
  const findings = {
    'oversized-write': ['output-cap', 1],
    'complete-then-cut': ['output-cap', 3],
    'cut-text': ['output-cap', 0],
    'masked-cut': ['masked-truncation', 10],
    'cut-command': ['output-cap', 1],
    'silent-start': ['stall', 0],
    'silent-after-text': ['stall', 0],
  }
  for (const [name, [kind, lost]] of Object.entries(findings)) {
    const result = dsh.of[name]
    const { totals, sessions } = await censusOf(result)
    assert.deepEqual([name, sessions[0].findings[0].kind, totals.lost], [name, kind, lost])
    assert.equal(sessions[0].outcome === 'completed', reasonOf(result, 'delivered') === 'work-whole', name)
    if (kind !== 'stall') assert.equal(totals.outputTokens, result.outputTokens, name)
  }
})

test('docs/drill.md holds this scoreboard', () => {
  const reports = [dsh, qwen, ...examples]
  const cellOf = ({ status, checks }) => {
    const failed = checks.filter((check) => check.status === 'fail').map(({ rule }) => rule)
    return status === 'fail' ? `**fail**: ${failed.join(', ')}` : status
  }
  const rows = [
    ['Scenario', ...reports.map(({ title }) => title)],
    Array(reports.length + 1).fill('---'),
    ...dsh.scenarios.map(({ name }) => [`\`${name}\``, ...reports.map(({ of }) => cellOf(of[name]))]),
  ]
  const table = rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n')
  console.log(table)
  assert(readFileSync(join(root, 'docs/drill.md'), 'utf8').includes(table), 'The scoreboard above differs.')
})
