// Drills the real harnesses, checks the results against their own logs, and rewrites the scoreboard.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, test } from 'node:test'
import { census } from '../../../dist/index.js'
import { install } from './install.js'
import { BEYOND_THE_LOG, BEYOND_THE_RELAY } from './limits.js'
import { CUTS, FOLDER, IS_SAMPLE, ROOT, SCENARIOS, cutoff, playMatrix } from './matrix.js'
import { cellOf, publish, savedBoard } from './scoreboard.js'

const played = await playMatrix()
const saved = savedBoard()
const cellsOf = (results) =>
  Object.fromEntries(SCENARIOS.flatMap((name) => (results[name] ? [[name, cellOf(results[name])]] : [])))
const board = Object.fromEntries(
  played.map(({ id, direct, relay }) => [id, { direct: cellsOf(direct), relay: cellsOf(relay) }]),
)
if (!IS_SAMPLE) publish({ ...saved, ...board })

const reasonOf = (result, rule) => result.checks.find((check) => check.rule === rule)?.reason
const judged = (results) => Object.values(results).filter(({ status }) => status !== 'not-applicable')
const textIn = ({ folder }, name) => readFileSync(join(folder, name), 'utf8')

/** In what the census of the harness's own log differs from the drill of a cut. */
async function differencesOf(result) {
  const { name, work, logs, outputTokens } = result
  const { totals, sessions } = await census([logs])
  const cuts = sessions
    .flatMap(({ findings }) => findings)
    .filter(({ kind }) => /^(?:output-cap|masked-truncation)$/.test(kind))
  const replies = textIn(result, 'exchange.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const isLost = cuts.some(({ calls }) => /^(?:lost|partial)$/.test(calls.at(-1)?.delivery))
  const wasLost = work !== 'text' && name !== 'cut-reasoning' && reasonOf(result, 'delivered') !== 'work-whole'
  return [
    cuts.length !== replies.filter(({ faulted }) => faulted).length && 'cuts',
    cuts.some(({ kind }) => (kind === 'masked-truncation') !== (name === 'masked-cut')) && 'kind',
    isLost !== wasLost && 'work',
    totals.outputTokens !== outputTokens && 'tokens',
  ].filter(Boolean)
}

for (const { id, title, agent, userAgent, direct, relay } of played)
  describe(title, () => {
    test('is that version', () => assert(userAgent.startsWith(agent), userAgent))

    test('has the verdicts that the scoreboard had', () => {
      const verdictOf = (cell) => [cell?.status, cell?.faults]
      for (const [way, cells] of Object.entries(board[id]))
        for (const [name, cell] of Object.entries(cells))
          assert.deepEqual([way, name, ...verdictOf(cell)], [way, name, ...verdictOf(saved[id]?.[way][name])])
    })

    test('passes through the relay, except where the scoreboard says why not', () => {
      const failed = judged(relay).filter(({ status }) => status !== 'pass')
      const known = Object.keys(BEYOND_THE_RELAY[id] ?? {}).filter((name) => relay[name])
      assert.deepEqual(
        failed.map(({ name }) => name),
        known,
      )
    })

    test('gets the oversized file resumed, not rewritten, and each part of an answer once', () => {
      // The file is 1.6 caps, so a rewrite costs 2.6.
      for (const result of [relay['oversized-write'], relay['complete-then-cut']].filter(Boolean))
        assert(result.outputTokens < 1.8 * 2048, `${result.name}: ${result.outputTokens} tokens`)
      for (const result of judged(relay).filter(({ work }) => work === 'text')) {
        const items = textIn(result, 'stdout.txt')
          .match(/(?<=Item )\d+(?=:)/g)
          .map(Number)
        assert.deepEqual(
          items,
          items.map((_, index) => index + 1),
        )
      }
    })

    test('leaves logs whose census agrees with the drill', async () => {
      for (const result of judged(direct)) {
        const { name } = result
        if (CUTS.includes(name)) {
          assert.deepEqual([name, await differencesOf(result)], [name, BEYOND_THE_LOG[id]?.[name]?.differs ?? []])
          continue
        }
        const [{ outcome }] = (await census([result.logs])).sessions
        assert.equal(outcome === 'completed', reasonOf(result, 'delivered') === 'work-whole', name)
      }
    })

    test('leaves clean logs behind the relay, with every token of a cut counted', async () => {
      for (const { name, logs, outputTokens } of judged(relay).filter(({ name }) => name !== 'endless-cut')) {
        const { totals, sessions } = await census([logs])
        assert.deepEqual(
          [name, sessions.map(({ outcome, findings }) => [outcome, findings])],
          [name, [['completed', []]]],
        )
        if (CUTS.includes(name)) assert.equal(totals.outputTokens, outputTokens, name)
      }
    })
  })

describe('beyond the scoreboard', { skip: IS_SAMPLE || Boolean(process.env.HARNESS_ONLY) }, () => {
  const entrant = (id) => played.find((one) => one.id === id)
  const drill = (id, words, PATH = entrant(id).PATH) =>
    cutoff(['drill', '--timeout', '120', ...entrant(id).flags, ...words], PATH).then(({ scenarios }) => scenarios)

  test('without bwrap, DSH says that it has no sandbox, and the cut command is unknown', async (t) => {
    const [result] = await drill('dsh-0.2.1', ['cut-command'], dirname(install('dsh-0.2.1').program))
    if (result.refusals.command === undefined) return t.skip('this system has another sandbox')
    assert.match(result.refusals.command, /no sandbox backend/)
    assert.equal(reasonOf(result, 'cut-call-not-run'), 'shell-refused')
  })

  test("opencode's note on a shortened result is no notice of a cut", async () => {
    const [result] = await drill('opencode-1.19.5', ['oversized-write', '--cap', '32000'])
    assert.equal(reasonOf(result, 'model-told'), 'not-told')
  })

  for (const [id, model, how] of [
    ['opencode-1.19.5', 'gpt-5.5', 'a patch in JSON'],
    ['codex-0.177.4', 'gpt-6.2-sol', 'a script'],
  ])
    test(`${id} passes through the relay when it writes by ${how}`, async () => {
      const results = await drill(id, ['complete-then-cut', 'withheld-cut', '--relay', '--model', model])
      assert.deepEqual(
        results.map(({ status }) => status),
        ['pass', 'pass'],
      )
    })

  test('the relay cannot see a masked cut of a script, as the scoreboard notes', async () => {
    const [result] = await drill('codex-0.177.4', ['masked-cut', '--relay', '--model', 'gpt-6.2-sol'])
    assert.deepEqual([result.status, result.recoveries], ['fail', []])
  })

  test('DSH 0.1.5 and 0.2.1 compare as reports/releases.md says', async () => {
    const files = ['dsh-0.1.5', 'dsh-0.2.1'].map((id) => {
      const file = join(FOLDER, `${id}.json`)
      const scenarios = Object.values(entrant(id).direct)
      writeFileSync(file, JSON.stringify({ schema: 'cutoff.drill/1', harness: { name: 'dsh' }, scenarios }))
      return file
    })
    const { verdict } = await cutoff(['compare', ...files])
    assert.equal(
      /^COMPARISON: verdict=(.*)/m.exec(readFileSync(join(ROOT, 'reports/releases.md'), 'utf8'))[1].replace('_', '-'),
      verdict,
    )
  })
})
