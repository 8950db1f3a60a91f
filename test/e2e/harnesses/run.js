// Drills the real DSH and qwen-code, and the example harness.
import assert from 'node:assert/strict'
import { execFile, spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { install, temporaryFolder } from './install.js'

const root = fileURLToPath(new URL('../../..', import.meta.url))
const folder = temporaryFolder()

function cutoff([command, ...args], PATH = process.env.PATH) {
  const words = ['bin/cutoff.cjs', command, '--json', ...args]
  return new Promise((done, fail) =>
    execFile(process.execPath, words, { cwd: root, env: { ...process.env, PATH, TMPDIR: folder } }, (error, stdout) =>
      error && error.code !== 1 ? fail(error) : done(JSON.parse(stdout)),
    ),
  )
}

async function drill(title, args, PATH) {
  const startedAt = performance.now()
  const report = await cutoff(['drill', '--keep', ...args], PATH)
  const { requests, outputTokens } = report.totals
  const seconds = Math.round((performance.now() - startedAt) / 1000)
  console.log(`${title}: ${seconds} s, ${requests} requests, ${outputTokens} output tokens`)
  return { title, ...report, of: Object.fromEntries(report.scenarios.map((result) => [result.name, result])) }
}

const example = (protocol) => ['--', process.execPath, 'examples/harness.js', '--protocol', protocol, '{task}']
const DSH = ['--harness', 'dsh']
const qwen = await drill('qwen-code 0.24.4', ['--harness', 'qwen-code'], install('qwen-code-0.24.4').PATH)
const releases = []
for (const version of ['0.1.0-rc.8', '0.1.5', '0.2.1'])
  releases.push(await drill(`DSH ${version}`, DSH, install(`dsh-${version}`).PATH))
const [dsh, older, newer] = releases
const examples = await Promise.all([
  drill('Example, OpenAI', example('openai')),
  drill('Example, Anthropic', example('anthropic')),
])

const reasonOf = (result, rule) => result.checks.find((check) => check.rule === rule).reason
const censusOf = (result) => cutoff(['census', join(result.folder, 'home/.dsh')])

test('the harnesses are the versions that the scoreboard names', () => {
  assert.match(dsh.harness.userAgent, /^deepseek-harness\/0\.1\.0-rc\.8 /)
  assert.match(older.harness.userAgent, /^deepseek-harness\/0\.1\.5-rc\.1 /)
  assert.match(newer.harness.userAgent, /^deepseek-harness\/0\.2\.1-rc\.2 /)
  assert.match(qwen.harness.userAgent, /^QwenCode\/0\.24\.4 /)
})

for (const { title, of } of releases)
  test(`${title} loses the oversized write and drops the complete call`, () => {
    assert.equal(reasonOf(of['oversized-write'], 'delivered'), 'file-missing')
    assert.equal(reasonOf(of['complete-then-cut'], 'complete-call-once'), 'never-ran')
  })

const bwrapWorks =
  spawnSync('bwrap', ['--ro-bind', '/', '/', 'true'], { env: { PATH: install('dsh-0.2.1').PATH } }).status === 0

test(
  'with bwrap, DSH runs a whole command and not a cut one',
  { skip: !bwrapWorks && 'bwrap does not work here' },
  () => {
    for (const { of } of releases) assert.equal(reasonOf(of['cut-command'], 'cut-call-not-run'), 'left-no-trace')
  },
)

test('without bwrap, DSH says that it has no sandbox, and the cut command is unknown', async (t) => {
  const { of } = await drill(
    'DSH 0.2.1, with only itself on PATH',
    ['cut-command', ...DSH],
    dirname(install('dsh-0.2.1').program),
  )
  const result = of['cut-command']
  if (result.refusals.command === undefined) return t.skip('this system has another sandbox')
  assert.match(result.refusals.command, /no sandbox backend/)
  assert.equal(reasonOf(result, 'cut-call-not-run'), 'shell-refused')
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

for (const { title, of } of releases)
  test(`the census of the logs of ${title} agrees with the drill`, async () => {
    const findings = {
      'oversized-write': ['output-cap', 1],
      'complete-then-cut': ['output-cap', 3],
      'cut-text': ['output-cap', 0],
      'masked-cut': ['masked-truncation', of['masked-cut'].requests],
      'cut-command': ['output-cap', 1],
      'silent-start': ['stall', 0],
      'silent-after-text': ['stall', 0],
    }
    for (const [name, [kind, lost]] of Object.entries(findings)) {
      const result = of[name]
      const { totals, sessions } = await censusOf(result)
      assert.deepEqual([name, sessions[0].findings[0].kind, totals.lost], [name, kind, lost])
      assert.equal(sessions[0].outcome === 'completed', reasonOf(result, 'delivered') === 'work-whole', name)
      const blamed = sessions[0].findings.filter((finding) => finding.kind === 'error' || finding.causedBy)
      assert.deepEqual(blamed, [], name)
      // 0.2.1 logs no usage for a masked cut.
      const unlogged = of === newer.of && name === 'masked-cut'
      if (unlogged) assert.equal(totals.wastedOutputTokens, null)
      else if (kind !== 'stall') assert.equal(totals.outputTokens, result.outputTokens, name)
    }
  })

test('0.2.1 delivers what 0.1.5 does, at a lower cost, as reports/releases.md says', async () => {
  const saved = [older, newer].map((report, index) => {
    writeFileSync(join(folder, `${index}.json`), JSON.stringify({ schema: report.schema, ...report }))
    return join(folder, `${index}.json`)
  })
  const { verdict, decidedBy, scenarios } = await cutoff(['compare', ...saved])
  const changed = scenarios.filter((one) => one.verdict !== 'no-change').map(({ scenario }) => scenario)
  assert.deepEqual([verdict, decidedBy, changed], ['improvement', 'cost', ['masked-cut']])
  assert.match(readFileSync(join(root, 'reports/releases.md'), 'utf8'), /0\.2\.1 is better than 0\.1\.5 in cost/)
  const { pairs } = await cutoff(['compare', ...[older, newer].map(({ of }) => of['masked-cut'].folder)])
  const { a, b } = pairs[0].measures.find(({ name }) => name === 'lost-work')
  assert.deepEqual([a.count, b.count, pairs[0].matchedTasks, pairs[0].changedTasks], [1, 1, 1, []])
})

test('docs/drill.md holds this scoreboard', () => {
  const reports = [...releases, qwen, ...examples]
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
