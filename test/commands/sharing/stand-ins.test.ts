// No private name reaches what `evidence` and `extract` write. All logs are synthetic.
import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { realExtension } from '../../../src/commands/sharing/public-names.js'
import { Names, StandIns } from '../../../src/commands/sharing/stand-ins.js'
import { census, evidence, evidenceFiles, verifyEvidence } from '../../../src/index.js'
import { CANARY, LEAKS } from '../../support/canary.js'
import { copy } from '../../support/copy.js'
import { DONE, bash, childOf, cli, code, cut, cutWrite, fileWith, homeWith } from '../../support/helpers.js'
import { portable, scratch, started, textOf, unclosed, write } from '../../support/helpers.js'
import { claude, qwen } from '../../support/transcripts.js'

const saved = (document) => fileWith(JSON.stringify(document), 'evidence.json')
const allText = async (document) => (await evidenceFiles(document)).map(({ content }) => content).join('')

/** A family in which every name holds `word`. */
function family(word, options = {}) {
  const [tool, label] = [`mcp__${word}__save`, `Draft the list for ${word}`]
  const settings = { cwd: `/srv/${word}`, model: `claude-for-${word}`, random: () => 0.5, ...options }
  const parent = started({ ...settings, id: `${word}-run`, tools: [{ name: tool }] })
  parent.respond({ calls: [{ name: 'subagent', id: 'a', args: { description: label } }] })
  const call = { name: tool, id: `functions.${tool}:0`, args: { path: `${word}.md`, text: code(200) } }
  const child = childOf(parent, { ...settings, id: `${word}-child`, label })
    .respond({ finish: { code: `${word}_LIMIT`, message: word } })
    .respond(cut({ ...write(`${word}/.env.${word}`), id: 'b' }, unclosed(call)))
    .endTurn()
  const control = childOf(parent, { ...settings, id: `${word}-good`, label: `${label} again` }, child)
  control.respond({ calls: [write(`${word}/b.ts`, code(900), { id: 'c' }), { ...call, id: 'd' }] })
  parent.wait(1e6).settled(child.options.id, `lost a ${tool} call at the output cap`)
  return [parent.respond(DONE).endTurn(), child, control.respond(DONE).endTurn()]
}

describe('evidence', () => {
  test('holds no name, not even in its options, and verifies from the logs alone', async () => {
    const home = await homeWith(...family(CANARY), started({ model: `claude-for-${CANARY}` }), started())
    const filters = [{}, { parent: `${CANARY}-r`, control: `${CANARY}-g`, model: CANARY.toUpperCase() }]
    for (const options of filters) {
      const document = await evidence([home], options)
      expect(await allText(document)).not.toMatch(LEAKS)
      const { verified, standIns } = await verifyEvidence(saved(document), [home])
      expect(verified).toBe(true)
      expect(standIns).toContainEqual({ kind: 'tool', standIn: 'tool-1', name: `mcp__${CANARY}__save` })
    }
  })

  test('with a private filter, its command asks for the name, and then makes the same file', async () => {
    const parent = started({ id: `${CANARY}-absent` })
    const logs = ['a', 'b', 'none'].map((end) =>
      childOf(parent, { model: `${end}-${end === 'none' ? '' : CANARY}-${end}` }),
    )
    const home = await homeWith(...logs.map((log) => log.respond(cutWrite())))
    const document = await evidence([home], { parent: CANARY, model: CANARY })
    expect(document.sessions).toHaveLength(2)
    expect(document.command).toBe('cutoff evidence "$LOGS" --parent "${PARENT:?}" --model "${MODEL:?}" --out evidence')
    expect((await verifyEvidence(saved(document), [home])).verified).toBe(true)
  })

  test('is the same whatever the names were, so no guess can be tried against it', async () => {
    const [a, b] = await Promise.all(
      ['ottoline', 'marmaduk'].map(async (word) => evidence([await homeWith(...family(word))])),
    )
    expect(portable(a, ['sha256', 'bytes'])).toEqual(portable(b, ['sha256', 'bytes']))
  })

  test('gives one file one stand-in, with its extension', async () => {
    const paths = ['src/a.ts', '/srv/app/src/a.ts', 'b/a.ts', '/etc/a.YML', 'notes.ottoline', '.env']
    const { findings } = await evidence([
      await homeWith(paths.reduce((log, path) => log.respond(cutWrite(path, 50)), started())),
    ])
    expect(findings.map(({ calls }) => calls[0].path)).toEqual([
      'file-1.ts',
      'file-1.ts',
      'file-2.ts',
      'file-3.YML',
      'file-4',
      'file-5',
    ])
  })

  test("hides the names in other harnesses' logs, and keeps their own tools", async () => {
    const envelope = { sessionId: CANARY, cwd: `/srv/${CANARY}`, version: `2.1.0-${CANARY}` }
    const calls = (tool) => [
      [`${CANARY}1`, `mcp__${CANARY}`, { path: CANARY }],
      [`${CANARY}2`, tool, { file_path: `${CANARY}.py` }],
    ]
    const logs = {
      Write: claude(envelope)
        .prompt()
        .say('max_tokens', 8000, ...calls('Write')),
      write_file: qwen(envelope)
        .prompt()
        .say(900, 8192, ...calls('write_file'))
        .result(`${CANARY}2`, { error: CANARY }, { errorType: 'output_truncated' }),
    }
    for (const [tool, log] of Object.entries(logs)) {
      const file = fileWith(log.text.replaceAll('synthetic-model', CANARY), 'a.jsonl')
      const document = await evidence([file])
      expect(document.findings[0].calls).toMatchObject([{ name: 'tool-1' }, { name: tool }])
      expect(await allText(document)).not.toMatch(LEAKS)
      expect((await verifyEvidence(saved(document), [file])).verified).toBe(true)
    }
  })
})

describe('an extract', () => {
  test.each([0, 3, 4])(
    'of a v%i log holds no name, and evidence made from it calls things as it does',
    async (version) => {
      const { text, out, original, differences } = await copy(await homeWith(...family(CANARY, { version })))
      expect(text).not.toMatch(LEAKS)
      expect([original.results.map(({ reason }) => reason), differences]).toEqual([
        expect.arrayContaining(['told-in-full']),
        [],
      ])
      const namesIn = ({ sessions }) => sessions.map(({ id, label, models }) => [id, label, models])
      expect(namesIn(await evidence([out]))).toEqual(namesIn(await census([out])))
    },
  )

  test('is the same whatever the names were, and does not show how long each part of a path was', async () => {
    const copyOf = async (...logs) => (await copy(await homeWith(...logs))).text
    expect(await copyOf(...family('ottoline'))).toBe(await copyOf(...family('marmaduk')))
    const [a, b] = ['ottoline/notes.md', 'otto/linenotes.md'].map((path, index) =>
      started({ id: 'one', cwd: `/home/${'al'.repeat(index + 2)}`, random: () => 0.5 }).respond(
        cut({ ...write(path), id: 'a', tokens: 3 }),
      ),
    )
    expect(await copyOf(a)).toBe(await copyOf(b))
  })

  test('hides a private provider, and keeps a public one', async () => {
    for (const [provider, shown] of [
      [`${CANARY}-gateway`, 'provider-1'],
      ['deepseek-official', 'deepseek-official'],
    ]) {
      const log = textOf(started().respond(DONE)).replaceAll('"provider":"synthetic"', `"provider":"${provider}"`)
      const { copies } = await copy(fileWith(log, 'a.jsonl'))
      expect(new Set(readFileSync(copies[0], 'utf8').match(/(?<="provider":")[^"]*/g))).toEqual(new Set([shown]))
    }
  })

  test.each([0, 3])('of a v%i log keeps how many tokens there were, and not their lengths', async (version) => {
    const text = 'a bb ccc dddd eeeee ffffff ggggggg '.repeat(2).concat(code(900))
    const log = started({ version }).respond({ reasoning: text, text, calls: [bash(text)] })
    log
      .event('future/stream', { texts: text.split(' ') })
      .event('hook/result', { stream: [{ texts: text.split(' ') }] })
    const piecesIn = (jsonl) => {
      const blocks = [[], [], [], []]
      JSON.parse(`[${jsonl.trim().replaceAll('\n', ',')}]`, function (key, value) {
        const isPiece = key === 'argumentsDelta' || (key === 'text' && this.type.endsWith('-delta'))
        if (isPiece || key === 'texts' || key === 'args')
          blocks[this.index ?? 3].push(...[value].flat().map((one) => one.length))
        return value
      })
      return blocks.map((lengths) => lengths.filter(Boolean))
    }
    const [before, after] = [textOf(log), readFileSync((await copy(await homeWith(log))).copies[0], 'utf8')].map(
      piecesIn,
    )
    expect(after.slice(0, 3).map(({ length }) => length)).toEqual(before.slice(0, 3).map(({ length }) => length))
    for (const lengths of after)
      expect([lengths, lengths[0] - lengths.at(-1) <= 1]).toEqual([lengths.toSorted((x, y) => y - x), true])
  })
})

test.each(['evidence', 'extract'])(
  '%s tells the user which is which, and --keep-names needs no such list',
  async (name) => {
    const home = await homeWith(...family('ottoline'))
    const made = (...flags) => {
      const out = scratch()
      const run = cli([name, home, '--out', out, ...(name === 'extract' ? ['--plain'] : []), ...flags])
      const files = readdirSync(out, { recursive: true }).filter((file) => statSync(join(out, file)).isFile())
      return { ...run, written: files.map((file) => file + readFileSync(join(out, file), 'utf8')).join('') }
    }
    const [hidden, kept, json] = [made(), made('--keep-names'), made('--json')]
    expect([hidden.status, hidden.stdout]).toEqual([0, expect.stringMatching(/task-1 +Draft the list for ottoline\n/)])
    expect(hidden.written).not.toContain('ottoline')
    expect([kept.stdout.includes('task-1'), kept.written.includes('claude-for-ottoline')]).toEqual([false, true])
    // The JSON of `evidence` is the evidence itself.
    expect([json.stdout.includes('ottoline'), json.stderr]).toEqual([name === 'extract', ''])
  },
)

describe('a name', () => {
  const isPublic = (kind) => (name) => new Names(false, () => false).kept(kind, name) !== null

  test.each(
    Object.entries({
      model: [
        `deepseek-v4-flash deepseek-ai/DeepSeek-V3.2 claude-sonnet-4-5-20250929 claude-opus-4-6[1m] gpt-4o-mini-2024-07-18
        us.anthropic.claude-haiku-4-5-20251001-v1:0 Qwen/Qwen3-Coder-480B-A35B-Instruct qwen2.5-coder:7b o3 gpt-5.1-codex
        gemini-2.5-pro moonshotai/kimi-k2-0905 glm-4.6 MiniMax-M2`,
        `acme-coder claude-for-acme qwen3-青岚 ft:gpt-4o:acme::x1 gpt-5-123456789012 claude-123-412-341-234 /home/al/qwen.gguf
        arn:aws:bedrock:us-east-1:123412341234:inference-profile/claude-opus-4 nova coder-7b`,
      ],
      provider: ['deepseek-official amazon-bedrock openrouter', 'acme openai-acme openai-4711'],
      session: [
        'session-13cba38a-eb8a-45cf-a471-d08865cda656 01a2e01c-2309-7bb0-a1bf-0903ddbeee77 a8b9e794fb5c32585',
        'main acme-13cba38a-eb8a-45cf-a471-d08865cda656 13cba38a-eb8a-55cf-a471-d08865cda656 123412341234',
      ],
      call: ['call_00_6xfU17eWsWt11lNOPqyDcrLi toolu_a4342b57c318427c12189dc6', 'functions.acme:0 call_acme_1'],
      code: [
        'CONTEXT_WINDOW_EXCEEDED HTTP_402 StreamInactivityTimeoutError APIError ECONNRESET',
        'ACME_QUOTA QUOTA_123456',
      ],
      version: ['2.1.358 0.1.6-alpha.2', '2.1.0-acme 1.0+acme'],
    }),
  )('of a %s is public only if all of it is', (kind, lists) => {
    const [known, unknown] = lists.map((list) => list.split(/\s+/))
    expect([known.filter(isPublic(kind)), unknown.filter(isPublic(kind))]).toEqual([known, []])
  })

  test('has an extension only if that is a kind of file', () => {
    const names = ['a.test.tsx', 'a.ipynb', 'C:\\a.DOCX', 'a.acme', '.env', 'src/.ts', 'a.ts/b', '计划.并购']
    expect(names.map(realExtension)).toEqual(['.tsx', '.ipynb', '.DOCX', '', '', '', '', ''])
  })

  test('never shares its stand-in, which fits where it stood', () => {
    const name = fc.oneof(
      fc.string({ minLength: 1, maxLength: 2 }),
      fc.nat(20).map((count) => `task-${count}`),
    )
    const property = fc.property(fc.uniqueArray(name, { maxLength: 200, size: 'max' }), (names) => {
      const standIns = new StandIns()
      const given = () => names.map((one) => standIns.of('label', one, { room: one.length }))
      const first = given()
      expect([new Set(first).size, given()]).toEqual([names.length, first])
      expect(first.filter((one, index) => one.length > names[index].length)).toEqual([])
    })
    fc.assert(property)
  })
})
