// What the issue says happened, and the drill that it offers.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { SCENARIOS } from '../../../src/commands/drill/scenarios.js'
import { EN } from '../../../src/commands/evidence/documents/en.js'
import { evidenceFiles } from '../../../src/commands/evidence/documents/files.js'
import { issueOf } from '../../../src/commands/evidence/documents/markdown.js'
import { View } from '../../../src/commands/evidence/documents/view.js'
import { evidence } from '../../../src/commands/evidence/index.js'
import { PLAYED, presetOf } from '../../../src/commands/evidence/scenario.js'
import { CRITERIA } from '../../../src/commands/check/result.js'
import { HARNESSES, PRESETS } from '../../../src/harnesses/index.js'
import { CAP, DONE, INCIDENT, ROOT, bash, cli, code, cut, cutWrite, edit, homeWith } from '../../support/helpers.js'
import { started, unclosed, write } from '../../support/helpers.js'
import { HOMES, cutByCap, cutByWindow, disconnected, healthy, stalled } from '../../support/homes.js'

const evidenceOf = async (...logs) => evidence([await homeWith(...logs)])
const issueFrom = (document, options = {}) => issueOf(new View(document, options))
const issueOn = async (...logs) => issueFrom(await evidenceOf(...logs))
const titleOf = (issue) => issue.slice(2, issue.indexOf('\n'))
const sectionOf = (issue, heading) => issue.split('\n## ').find((part) => part.startsWith(heading))
const drillsIn = (issue) => issue.match(/^cutoff drill .*/gm) ?? []

const IDLE = { code: 'TIMEOUT', message: 'stream idle timeout after 300000ms' }
const RESET = { code: 'TRANSPORT', message: 'connection reset' }
const LEFT_OPEN = { code: 'MALFORMED_RESPONSE', message: 'message_stop without settled blocks and stop reason' }
const half = (path = 'a.ts') => unclosed(write(path, code(5000)))

describe('the incident', async () => {
  const document = await evidence([INCIDENT], { parent: '0d5e22a7' })
  const issue = issueFrom(document)

  test('counts files and not attempts, under their stand-ins', () => {
    expect(titleOf(issue)).toBe('The output-token cap cut 4 responses short: 2 files lost')
    expect(issue).toContain('2 files were lost, in 4 attempts.')
    expect(sectionOf(issue, 'Lost work').match(/file-\d\.\w+/g)).toEqual(['file-2.sh', 'file-1.py'])
    expect(issue + JSON.stringify(document)).not.toMatch(/create_cluster|preflight/)
    expect(issue).not.toContain('deliverables')
    expect(titleOf(issueFrom(document, { lang: 'zh' }))).toContain('丢失 2 个文件')
  })

  test('sets what was expected beside what happened, for the rules that apply', () => {
    const rows = sectionOf(issue, 'Expected and actual').match(/^\|.*AC\d.*/gm)
    expect(rows.map((row) => row.match(/AC\d/)[0])).toEqual(['AC1', 'AC2', 'AC4', 'AC5'])
    expect(rows[1]).toMatch(
      /continues by itself.*`continued` \(AC2\) \| \*\*fail\*\*<br>4 × no request followed the cut/,
    )
    expect(CRITERIA.filter((rule) => !EN.expectations[rule])).toEqual([])
  })

  test('explains each policy, and the assumed size', () => {
    const replay = sectionOf(issue, 'Replay')
    const names = (pattern) => [...replay.matchAll(pattern)].map(([, name]) => name)
    expect(names(/^- `(.+?)`: \w/gm)).toEqual(['dsh', 'qwen-code', 'corrected', 'corrected+escalate'])
    expect(names(/^\| `(.+?)`/gm)).toEqual(names(/^- `(.+?)`: \w/gm))
    expect(replay).toContain('twice what streamed')
  })

  test("its drill loses the file under DSH's policy, and not under the corrected one", () => {
    expect(drillsIn(issue)).toEqual(['cutoff drill oversized-write --harness dsh'])
    const words = drillsIn(issue)[0].split(' ').slice(1, -2)
    const statusOf = (policy) =>
      cli([...words, '--', process.execPath, join(ROOT, 'examples/harness.js'), '--policy', policy, '{task}']).status
    expect(['dsh', 'corrected'].map(statusOf)).toEqual([1, 0])
  })
})

describe('the drill command', () => {
  const CASES = [
    ['oversized-write', cutWrite()],
    ['oversized-write', cut(unclosed(edit('a.ts', 'old', code(5000))))],
    ['complete-then-cut', cut(write('b.ts'), half())],
    ['cut-command', cut(unclosed(bash(code(5000))))],
    ['cut-text', { ...cut(), text: 'It begins and' }],
    ['masked-cut', { calls: [half()], usage: { outputTokens: CAP } }],
    ['open-block', { calls: [half()], finish: LEFT_OPEN }],
    ['withheld-cut', cut({ name: 'write', args: '{"file_path": "a.ts"' })],
    ['closed-cut', cut(write('a.ts', code(5000)))],
    ['closed-cut', { ...cut(write('a.ts', code(5000))), keepsCalls: true }],
    ['complete-then-cut', cut(write('a.ts'), bash('make'))],
    ['cut-reasoning', { ...cut(), reasoning: 'First I must' }],
    ['silent-start', { finish: IDLE, silenceMs: 300_000 }],
    ['silent-after-text', { text: 'It begins', finish: IDLE, silenceMs: 300_000 }],
  ]

  test.each(CASES)('is %s for such a response', async (scenario, response) => {
    const issue = await issueOn(started().respond(response).endTurn())
    expect(drillsIn(issue)).toEqual([`cutoff drill ${scenario} --harness dsh`])
    expect(issue).not.toContain('No drill scenario')
  })

  test('names only scenarios that the drill has', () => {
    expect(SCENARIOS.map(({ name }) => name)).toEqual(expect.arrayContaining([...PLAYED]))
    expect(new Set(CASES.map(([name]) => name))).toEqual(new Set(PLAYED))
  })

  test("has a preset of the drill's own for each harness, and for each of DSH's adapters", () => {
    const presets = HARNESSES.map(({ name }) => presetOf(name, null))
    expect(presets).toEqual(HARNESSES.map(({ name }) => name))
    expect(new Set([...presets, presetOf('dsh', 'openrouter')])).toEqual(new Set(PRESETS.keys()))
  })

  test('is given for each preset, and with no unknown one', async () => {
    const document = await evidenceOf(cutByCap(0), cutByCap(1), cutByCap(2))
    document.findings[1].preset = 'pi'
    document.findings[2].preset = 'later; rm'
    const issue = issueFrom(document)
    const ends = ['--harness dsh', '--harness pi', '-- HARNESS {task}']
    expect(drillsIn(issue)).toEqual(ends.map((end) => `cutoff drill oversized-write ${end}`))
    expect(issue).toContain('in place of HARNESS')
  })

  const CORPUS = join(ROOT, '../shared/corpus')
  test.skipIf(!existsSync(CORPUS)).each([
    ['recorded-v4/18a-cut-block-left-open', 'open-block --harness dsh'],
    ['recorded-pi-ai/v4-19-masked-and-repaired', 'masked-cut --harness dsh-pi-ai'],
    ['others/codex/15-cut-write-unclosed', 'open-block --harness codex'],
    ['others/claude-code/05-cut-command', 'cut-command --harness claude-code'],
    ['others/pi/07-cut-reasoning', 'cut-reasoning --harness pi'],
    ['others/opencode/02-cut-write', 'oversized-write --harness opencode'],
  ])('of the real %s is %s', async (folder, words) => {
    expect(drillsIn(issueFrom(await evidence([join(CORPUS, folder)])))).toEqual([`cutoff drill ${words}`])
  })

  const stall = { finish: IDLE, silenceMs: 300_000 }
  test.each([
    ['window-filled', cutByWindow],
    ['connection-dropped', disconnected],
    ['stall', () => started().respond(stall).respond(stall).endTurn('error')],
    [
      'output-cap',
      () =>
        started()
          .respond(cut(unclosed({ name: 'subagent', args: { prompt: code(900) } })))
          .endTurn(),
    ],
  ])('is not offered for a fault that no scenario plays: %s', async (kind, log) => {
    const issue = await issueOn(log())
    expect(drillsIn(issue)).toEqual([])
    expect(issue).toContain(`No drill scenario reproduces this as the logs show it: 1 × \`${kind}\``)
  })

  test('is said to be no proof when the harness got past every fault', async () => {
    expect(await issueOn(stalled())).toMatch(/cutoff drill silent-start[^]*so the drill may pass/)
    expect(await issueOn(cutByCap())).not.toContain('may pass')
  })

  test('is said to be no proof when the model gave up, and rules that some sessions passed say so', async () => {
    const told = {
      calls: [{ ...half(), failed: true, result: 'Your response hit the output limit.' }],
      usage: { outputTokens: CAP },
    }
    const gaveUp = started({ id: 'gave-up' }).respond(told).respond(DONE).endTurn()
    expect(await issueOn(gaveUp)).toMatch(/1 file lost[^]*so the drill may pass/)
    expect(await issueOn(gaveUp, cutByCap())).toMatch(
      /\*\*fail\*\*<br>1 × no request followed.*<br>\W*pass\W* 1 × continued/,
    )
  })

  test('leaves out a fault that the harness got past, and says what it does not cover', async () => {
    const issue = await issueOn(...HOMES.network(), cutByCap(9))
    expect(drillsIn(issue)).toEqual(['cutoff drill oversized-write --harness dsh'])
    expect(issue).toContain('as the logs show it: 1 × `connection-dropped`.')
  })
})

test('the retries of a request that ended its turn are not said to have been survived', async () => {
  const section = sectionOf(await issueOn(disconnected()), 'Expected and actual')
  expect(section).toContain('1 × `connection-dropped` ended the turn, after up to 2 attempts')
  expect(section).not.toContain('did not end')
})

describe('the title', () => {
  const lostToReset = () =>
    started()
      .respond({ calls: [half('b.ts')], finish: RESET })
      .endTurn('error')
  test.each([
    ['No fault was found in 6 sessions', HOMES.clean],
    ['No fault was found in 1 session', () => [started().respond({ finish: 'cancelled' }).endTurn('aborted')]],
    ['4 model requests failed in 3 of 6 sessions', HOMES.network],
    ['1 model request failed in 1 of 2 sessions: 1 file lost', () => [healthy(), lostToReset()]],
    ['1 fault in 1 session', () => [started().respond({ calls: [{ name: 'read', args: '{"a" 1}', failed: true }] })]],
    [
      'The output-token cap and the context window cut 2 responses short: 2 files lost',
      () => [cutByCap(), cutByWindow()],
    ],
    [
      'The output-token cap cut 1 response short, and 1 request failed: 2 files lost',
      () => [cutByCap(), lostToReset()],
    ],
    [
      "The server's own limit cut 1 response short: 1 file and 1 tool call lost",
      () => [started().respond({ ...cut(bash('make'), half()), usage: { outputTokens: 500 } })],
    ],
    [
      'The output-token cap cut 1 response short',
      () => [
        started()
          .respond(cutWrite())
          .respond({ calls: [write('src/a.ts', code(6000))] }),
      ],
    ],
  ])('%s', async (title, logs) => {
    expect(titleOf(await issueOn(...logs()))).toBe(title)
  })

  test("a clean result names what its harness's logs cannot show", async () => {
    const document = await evidenceOf(healthy())
    expect(issueFrom(document)).not.toContain('unseen')
    document.harnesses[0].name = 'qwen-code'
    expect(issueFrom(document)).toMatch(/^> qwen-code .* unseen\.$/m)
  })

  test('an attempt with no end is no fault, and is mentioned', async () => {
    const issue = await issueOn(started().respond({ calls: [half()], finish: 'unfinished' }))
    expect(sectionOf(issue, 'Summary')).toContain('no fault was found. Also logged: 1 × `unfinished`.')
  })

  test('a session that ended in an error with no faulty response is not passed over', async () => {
    expect(await issueOn(started().respond(DONE).endTurn('error'))).toContain('> 1 session ended in an error')
  })
})

test.each([
  ['healthy', () => started().respond({ ...DONE, usage: { outputTokens: 1 } })],
  ['cut', () => started({ cap: 1 }).respond({ ...cutWrite(), usage: { outputTokens: 1 } })],
  ['window', cutByWindow],
  ['failed', () => started().respond({ finish: IDLE, silenceMs: 300_000 })],
])('one of a thing is singular: %s', async (_, log) => {
  const files = await evidenceFiles(await evidenceOf(log().endTurn()))
  for (const { content } of files.filter(({ path }) => /\.(?:md|html)$/.test(path))) {
    const text = content.replace(/<(svg|style)[^]*?<\/\1>/g, '').replace(/<\/b><span>/g, ' ')
    expect(
      text.match(/(?<![\d.,/=] ?|turn |step )\b1 (?:output |model |failed |tool )?(?:\w+s|were|are)\b/g),
    ).toBeNull()
    expect(text).not.toMatch(/\b1 \/ 1 sessions|\b1 \w+ (?:were|are)\b/)
  }
})
