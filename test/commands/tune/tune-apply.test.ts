import { chmodSync, chownSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { parse, stringify } from 'yaml'
import * as atomic from '../../../src/output/atomic.js'
import { tune } from '../../../src/index.js'
import { mostCap, roomFor } from '../../../src/harnesses/dsh/settings/compaction.js'
import { withNumber } from '../../../src/harnesses/dsh/settings/file.js'
import { cli } from '../../support/helpers.js'
import { FRESH, HOME_PATCH, PATCH, deepseek, homeOf, log, manifest } from '../../support/tune-homes.js'

const LOW = deepseek({ maxTokens: 2048 })
const OTHER = 'profiles/web/cordis.patch.yml'
const CAP = [{ id: 'a' }, 'config', 'cap']
const modeOf = (path) => statSync(path).mode & 0o777
const beside = (path) => readdirSync(dirname(path)).sort()

test.each([
  ['- id: a\n  config:\n      cap:   1   # why\n', '- id: a\n  config:\n      cap:   7   # why\n'],
  [
    '- id: a\n  config:\n    b: !!js f(1) # c\n\n# d\n- id: e\n',
    '- id: a\n  config:\n    b: !!js f(1) # c\n    cap: 7\n\n# d\n- id: e\n',
  ],
  [
    '- id: a\n  config:\n    b: |\n      text\n- id: e',
    '- id: a\n  config:\n    b: |\n      text\n    cap: 7\n- id: e',
  ],
  ['\uFEFF- id: a\r\n  b: 1', '\uFEFF- id: a\r\n  b: 1\r\n  config:\r\n    cap: 7\r\n'],
  ['- {id: a, config: {b: 1,}}\n', '- {id: a, config: {b: 1, cap: 7,}}\n'],
  ['- id: a\n  config: {}\n', '- id: a\n  config: { cap: 7 }\n'],
  ['- id: a\n  config: # none\n', '- id: a\n  config: { cap: 7 } # none\n'],
  ['- id: a\n  config:\n- id: e\n', '- id: a\n  config: { cap: 7 }\n- id: e\n'],
  ['- {id: e, b: &n 1}\n- {id: a, config: {cap: *n}}', '- {id: e, b: &n 1}\n- {id: a, config: {cap: 7}}'],
  ['# c\r\n[]\r\n', '# c\r\n- id: a\r\n  config:\r\n    cap: 7\r\n'],
  ['# c', '# c\n- id: a\n  config:\n    cap: 7\n'],
  ['[{"id": "e"}]', '[{"id": "e"}, { id: a, config: { cap: 7 } }]'],
  ['---\n- id: e\n...\n', '---\n- id: e\n- id: a\n  config:\n    cap: 7\n...\n'],
  ['- {id: e, config: &c {b: 1}}\n- {id: a, config: *c}', null],
  ['- {id: a, config: &c {b: 1}}\n- {id: e, config: *c}', null],
])('setting a number in %j leaves every other byte', (before, after) => {
  expect(withNumber(before, CAP, 7)).toBe(after)
})

test('a number can be set in a file of any style, and nothing else changes', () => {
  const word = fc.constantFrom('b', 'c', 'x y', 'two\nlines\n', '# no', '密钥', '')
  const value = fc.oneof(word, fc.nat(), fc.constant(null), fc.array(word), fc.dictionary(word, word))
  const config = fc.dictionary(fc.constantFrom('b', 'c', 'd'), value)
  const row = fc.record({ id: fc.constantFrom('a', 'e'), config }, { requiredKeys: ['id'] })
  const style = fc.record({
    collectionStyle: fc.constantFrom('any', 'flow'),
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
    lineWidth: fc.constantFrom(0, 30),
  })
  fc.assert(
    fc.property(fc.array(row, { maxLength: 3 }), style, fc.constantFrom('\n', '\r\n'), (rows, options, newline) => {
      const before = `# top\n${stringify(rows, options)}# end\n`.replaceAll('\n', newline)
      const expected = parse(before)
      if (!expected.some(({ id }) => id === 'a')) expected.push({ id: 'a' })
      const target = expected.findLast(({ id }) => id === 'a')
      target.config = { ...target.config, cap: 7 }
      const after = withNumber(before, CAP, 7)
      expect(parse(after)).toEqual(expected)
      expect(after.replaceAll(newline, '~')).toMatch(/^# top~[^\r\n]*# end~$/)
    }),
    { numRuns: 500 },
  )
})

test('the headroom that is given always leaves DSH room to compact', () => {
  const policy = fc.record({ headroomTokens: fc.nat(100_000), retainRatio: fc.constantFrom(0.05, 0.16, 0.7) })
  fc.assert(
    fc.property(
      fc.integer({ min: 4000, max: 1e6 }),
      fc.integer({ min: 1, max: 50 }),
      policy,
      (window, percent, some) => {
        const [cap, before] = [Math.floor((window * percent) / 100), { ...some, retainTokens: 0, summaryTokens: null }]
        const { headroomTokens } = roomFor(cap, window, before) ?? before
        expect(window - cap - headroomTokens).toBeGreaterThan((window - cap) * before.retainRatio)
        expect(headroomTokens).toBeLessThanOrEqual(before.headroomTokens)
        expect(mostCap(window, { ...before, headroomTokens }) + 1).toBeGreaterThanOrEqual(cap)
      },
    ),
  )
})

test('tune alone writes nothing, and --apply leaves the earlier file beside the new one', async () => {
  const home = homeOf({ [PATCH]: '- id: llm-deepseek\n  config:\n    baseURL: http://a\n    maxTokens: 2048\n' })
  const before = home.read()
  const { stdout } = cli(['tune', home.folder])
  expect(stdout).toContain('     baseURL: …\n-    maxTokens: 2048\n+    maxTokens: 4096\n')
  expect(stdout).toContain(`Next: cutoff tune ${home.folder} --apply`)
  expect(JSON.parse(cli(['tune', home.folder, '--json']).stdout)).toEqual(await tune([home.folder]))
  expect([home.read(), beside(home.path())]).toEqual([before, ['cordis.patch.yml']])

  const applied = cli(['tune', '--apply'], { env: { DSH_HOME: home.folder } })
  expect([applied.status, applied.stdout]).toEqual([0, expect.stringContaining(`${home.path()}.bak`)])
  expect([home.read(), home.read(`${PATCH}.bak`)]).toEqual([before.replace('2048', '4096'), before])
  const again = cli(['tune', home.folder, '--apply'])
  expect([again.status, again.stdout]).toEqual([0, expect.stringContaining('nothing to change')])
  expect(beside(home.path())).toEqual(['cordis.patch.yml', 'cordis.patch.yml.bak'])
})

test('advice that --apply cannot follow gives status 2, and a snippet', () => {
  for (const files of [{}, { [PATCH]: FRESH }]) {
    const { folder } = homeOf(files)
    const { status, stdout, stderr } = cli(['tune', folder, '--apply'])
    expect([status, stderr]).toEqual([2, expect.stringMatching(/^cutoff: --apply: /)])
    expect(stdout).toContain('\n- id: llm-deepseek\n  config:\n    maxTokens: 4096\n')
    expect(cli(['tune', folder]).status).toBe(0)
  }
})

test.each([0o600, 0o640, 0o666])('mode %i is kept, and only the owner can read a backup', async (mode) => {
  const home = homeOf({ [PATCH]: LOW, [`${PATCH}.bak`]: 'mine' })
  chmodSync(home.path(), mode)
  const [{ backup }] = (await home.apply()).files
  expect([modeOf(home.path()), modeOf(backup), home.changed()]).toEqual([mode, 0o600, [PATCH]])
  expect(backup).toBe(`${home.path()}.2.bak`)
})

test.skipIf(process.getuid?.() !== 0)("root leaves another user's files theirs", async () => {
  const home = homeOf({ [PATCH]: LOW })
  chownSync(home.path(), 1234, 5678)
  const [{ file, backup }] = (await home.apply()).files
  for (const path of [file, backup]) expect(statSync(path)).toMatchObject({ uid: 1234, gid: 5678 })
})

test('links stay links, and their file is changed once, with no backup put in its folder', async () => {
  const home = homeOf({ 'dotfiles/dsh.yml': LOW, [PATCH]: '', [OTHER]: '' })
  for (const name of [PATCH, OTHER]) {
    rmSync(home.path(name))
    symlinkSync('../../dotfiles/dsh.yml', home.path(name))
  }
  expect((await home.apply()).files).toHaveLength(1)
  expect([lstatSync(home.path()).isSymbolicLink(), home.read(OTHER)]).toEqual([true, deepseek({ maxTokens: 4096 })])
  expect(beside(home.path('dotfiles/dsh.yml'))).toEqual(['dsh.yml'])
})

test('a link to nothing, or a folder, is not taken for a file that is absent', async () => {
  for (const make of [(path) => symlinkSync('nowhere', path), mkdirSync]) {
    const home = homeOf({ [PATCH]: LOW })
    make(home.path(HOME_PATCH))
    expect((await home.apply()).changes).toMatchObject([{ reason: 'unreadable' }])
  }
})

test('a patch file that is missing is made, for its owner alone', async () => {
  const home = homeOf({ 'profiles/headless/package.json': manifest() }, log({ cap: 256_000 }))
  expect((await home.apply()).files).toMatchObject([{ applied: true, backup: null }])
  expect([home.config('llm-deepseek'), modeOf(home.path())]).toEqual([{ maxTokens: 384_000 }, 0o600])
})

test('one read-only file stops every change', async () => {
  const home = homeOf({ [PATCH]: LOW, [OTHER]: LOW })
  chmodSync(home.path(OTHER), 0o444)
  await expect(home.apply()).rejects.toThrow(`${home.path(OTHER)}: it is read-only, so nothing was changed`)
  expect([home.changed(), beside(home.path())]).toEqual([[], ['cordis.patch.yml']])
})

test('a write that fails takes back those before it', async () => {
  const home = homeOf({ [PATCH]: LOW, [OTHER]: LOW })
  const { writeAtomically } = { ...atomic }
  const full = Object.assign(new Error(), { code: 'ENOSPC', syscall: 'write' })
  const spy = vi
    .spyOn(atomic, 'writeAtomically')
    .mockImplementation((path, ...rest) =>
      path === home.path(OTHER) ? Promise.reject(full) : writeAtomically(path, ...rest),
    )
  await expect(home.apply()).rejects.toThrow('the disk is full, so nothing was changed')
  spy.mockRestore()
  expect([home.changed(), ...beside(home.path()), ...beside(home.path(OTHER))]).toEqual([[], HOME_PATCH, HOME_PATCH])
})

test.each([
  '- {id: llm-deepseek, config: {baseURL: "http://u:hunter@a", maxTokens: 2048, headers: {A: hunter, hunter}}} # hunter',
  '- id: llm-deepseek\n  config:\n    pin: 9911\n    # hunter\n    maxTokens: 2048 # hunter\n    keys: [hunter]\n',
  '- id: llm-deepseek\r\n  config:\r\n    a: | # hunter\r\n      hunter: 1\r\n    maxTokens: 2048\r\n    b: !!js f("hunter")',
  '- id: llm-deepseek\n  config:\n    maxTokens: 2048\n    sk-hunter1: a\n    b: "#\n      hunter"',
  '- id: llm-deepseek\n  config:\n    maxTokens: 2048\n    a: "hunter" hunter: *hunter\n',
  '- id: llm-deepseek\n  config:\n    maxTokens: !!js f("hunter")\n',
])('no output holds a secret of %j', (patch) => {
  const { folder } = homeOf({ [PATCH]: patch })
  for (const flags of [[], ['--json', '--apply']]) {
    const { stdout, stderr } = cli(['tune', folder, ...flags])
    expect(stdout).toContain('cordis.patch.yml')
    expect((stdout + stderr).replaceAll(folder, '')).not.toMatch(/hunter|9911/)
  }
})

test('a name from a log stays text, in the file and on the screen', async () => {
  const model = 'a\u001b[2J\n- id: b'
  const patch = '- id: llm-deepseek-account\n  config:\n    maxTokens: 2048\n'
  const logs = [model, 'other'].map((name) => log({ provider: 'deepseek-account', model: name }))
  const home = homeOf({ [PATCH]: patch }, ...logs)
  expect(cli(['tune', home.folder, '--apply']).stdout).not.toContain('\u001b')
  expect(home.config('llm-deepseek-account').modelOverrides).toEqual({
    [model]: { maxTokens: 4096 },
    other: { maxTokens: 4096 },
  })
})
