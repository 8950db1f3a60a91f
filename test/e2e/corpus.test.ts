// Real logs with known answers. They are not ours to ship, so these tests are skipped without `../shared`.
import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { census, inspect, replay } from '../../src/index.js'
import { ROOT, portable } from '../support/helpers.js'
import { countingRows, parsingEverything } from '../support/reading.js'

const SHARED = join(ROOT, '../shared')
const UPSTREAM = join(SHARED, 'corpus/upstream')

const CUT = 'completed output-cap'
const CHILD_CUT = ['completed', 'max-tokens output-cap']
/** Each session's outcome and findings, oldest first. In any other folder, all sessions complete with no finding. */
const EXPECTED = {
  'v0/max-tokens-continue': [CUT],
  'v2/max-tokens-continue': [CUT],
  'v3/max-tokens-continue': [CUT],
  'v4/max-tokens-continue': [CUT],
  'v0/subagent-max-tokens-partial': CHILD_CUT,
  'v3/subagent-max-tokens-partial': CHILD_CUT,
  'v4/subagent-max-tokens-partial': CHILD_CUT,
  'v0/empty-response-retry': ['completed empty-response'],
  'v3/empty-response-retry-current': ['completed empty-response'],
  'v4/empty-response-retry-current': ['completed empty-response'],
  'v0/error-finish': ['error error'],
  'v0/compaction-recovery': ['completed context-window-exceeded'],
  'v0/cancel': ['aborted cancelled'],
  'v0/cancel-tool-calls': ['aborted'],
  'v0/goal-round-driver': ['aborted cancelled'],
  'v0/handshake': ['open'],
  'v0/subagent-published-run-failure': ['completed', 'open'],
  'v0/subagent-continuable': ['completed', 'error'],
}

const summary = ({ outcome, findings }) => [outcome, ...findings.map(({ kind }) => kind)].join(' ')

describe.skipIf(!existsSync(SHARED))('the shared corpus', () => {
  test('census, replay and salvage match every known answer', () => {
    const args = [join(SHARED, 'tools/check-truth.mjs')]
    expect(spawnSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' }).stdout).toMatch(
      /^\d+ passed, 0 failed\n$/,
    )
  }, 600_000)

  test("each folder of upstream's test logs reads as described, alone and among the others", async () => {
    const all = await census([UPSTREAM])
    expect(all.totals).toMatchObject({ sessions: 52, maxTokens: 7, truncatedToolcall: 7, clean: 45 })
    expect(all.problems).toEqual([])
    for (const version of ['v0', 'v2', 'v3', 'v4']) {
      for (const name of readdirSync(join(UPSTREAM, version))) {
        const folder = join(UPSTREAM, version, name)
        const { sessions } = await census([folder])
        const expected = EXPECTED[`${version}/${name}`] ?? readdirSync(folder).map(() => 'completed')
        expect({ name, sessions: sessions.map(summary) }).toEqual({ name, sessions: expected })
        const amongOthers = all.sessions.filter(({ file }) => file.startsWith(`${folder}/`))
        expect(portable(amongOthers)).toEqual(portable(sessions))
      }
    }
  })

  test("upstream's forks, notices and code mode", async () => {
    const { sessions, notices } = await census([UPSTREAM])
    const forks = sessions.filter(({ file }) => /fork-in-process\/session\.1|mixed\/session\.2/.test(file))
    expect(forks.map(({ responses }) => responses)).toEqual([1, 1, 1])
    expect(notices.map(({ limit }) => limit)).toEqual(['output-cap', 'output-cap', 'output-cap'])
    const { attempts } = await inspect(join(UPSTREAM, 'v0/code-mode-round'), { all: true })
    expect(attempts[0].dispatches).toMatchObject([
      { name: 'bash', result: 'succeeded' },
      { name: 'read', result: 'failed' },
    ])
  })

  test.each(['recorded', 'recorded-v3', 'recorded-v4', 'recorded-pi-ai'])(
    '%s: skimming equals parsing, and dsh repeats each recording',
    async (name) => {
      const paths = [join(SHARED, 'corpus', name)]
      const { result, rows, skimmed } = await countingRows(() => census(paths))
      expect(skimmed).toBeGreaterThan(rows * 0.95)
      expect(result).toEqual(await parsingEverything(() => census(paths)))
      const { recorded, replays } = await replay(paths, { policy: 'dsh' })
      const figures = ({ outcome, requests, delivered }) => ({ outcome, requests, delivered })
      expect(recorded.length).toBeGreaterThan(9)
      expect(replays.map(figures)).toEqual(recorded.map(figures))
    },
  )

  test('on the recorded incident, corrected throws away under 5% of the argument text and qwen-code all of it', async () => {
    const share = async (policy) => {
      const { replays } = await replay([join(SHARED, 'corpus/recorded/01-incident')], { policy })
      const sum = (key) => replays.reduce((total, one) => total + one[key], 0)
      return sum('discardedArgumentChars') / sum('argumentChars')
    }
    expect(await share('corrected')).toBeLessThan(0.05)
    expect(await share('qwen-code')).toBe(1)
  })

  test.each([60, 300, 1500])('backtested at a cap of %i, corrected never misses silently', async (cap) => {
    const { replays } = await replay([join(SHARED, 'corpus/recorded')], { policy: 'corrected', cap })
    const matches = replays.filter(({ subject }) => subject === 'backtest').map(({ match }) => match)
    expect(matches).toContain('identical')
    expect(matches).not.toContain('silent')
  })
})
