import { hash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sessionFolder, textName } from '../../../src/commands/salvage/names.js'
import { listSalvage, salvage } from '../../../src/commands/salvage/index.js'
import { resumePrompt } from '../../../src/commands/salvage/resume-prompt.js'
import { eachText } from '../../../src/commands/salvage/texts.js'
import {
  DONE,
  INCIDENT,
  bash,
  cli,
  code,
  cut,
  cutWrite,
  edit,
  fileWith,
  homeWith,
  scratch,
  started,
  textOf,
  unclosed,
  write,
} from '../../support/helpers.js'

const salvageOf = async (...builders) => salvage([await homeWith(...builders)])
const filesOf = async (...calls) =>
  (
    await salvageOf(
      started()
        .respond(cut(...calls))
        .endTurn(),
    )
  ).files
const tree = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
const DROPPED = { code: 'TRANSPORT', message: 'reset' }

test('saves a whole dropped file and a cut one, with a manifest and prompts', async () => {
  const home = await homeWith(started().respond(cut(write('a.ts', 'whole'), unclosed(write('src/b.ts', '一\n二三')))))
  const out = join(scratch(), 'new/out')
  const { status, stdout } = cli(['salvage', home, '--out', out, '--json'])
  expect(status).toBe(0)
  const result = JSON.parse(stdout)
  expect(JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8'))).toEqual(result)
  expect(result.files).toMatchObject([
    { file: expect.stringMatching(/\/01-a\.ts$/), complete: true, stoppedAt: null, delivery: 'lost' },
    { file: expect.stringMatching(/\/02-b\.ts\.partial$/), complete: false, path: 'src/b.ts', chars: 4, bytes: 10 },
  ])
  const { file, prompt, sha256, stoppedAt } = result.files[1]
  expect(stoppedAt).toMatchObject({ line: 2, column: 3 })
  expect(readFileSync(join(out, file), 'utf8')).toBe('一\n二三')
  expect(hash('sha256', readFileSync(join(out, file)))).toBe(sha256)
  expect(readFileSync(join(out, prompt), 'utf8')).toContain(join(out, file))
})

test('at every cut point, the text is the start of the file up to its last whole character', async () => {
  const content = 'a"\\\n😀é\u0001z'
  const args = `{"file_path":"a.txt","content":"a\\"\\\\\\n😀\\u00e9\\u0001z\\ud83d\\ude00"}`
  const start = args.indexOf('"a\\') + 2
  const ends = Array.from({ length: args.length - start }, (_, index) => start + index)
  const files = await filesOf(...ends.map((end) => ({ name: 'write', args: args.slice(0, end) })))
  expect(files).toHaveLength(ends.length)
  const characters = [...`${content}😀`]
  expect([...new Set(files.map(({ text }) => text))]).toEqual(
    characters.map((_, index) => characters.slice(0, index + 1).join('')),
  )
  expect(files.map(({ wholeText }) => wholeText).indexOf(true)).toBe(ends.length - 1)
})

test('no target path leads outside the folder, or to a name that another file has', async () => {
  const paths = [
    '../../x',
    '/etc/x',
    'C:\\w\\X',
    '..',
    '',
    'CON',
    'a:b',
    '.git',
    'x.partial',
    'manifest.json',
    'a\0\x1b[2J',
  ]
  paths.push('长'.repeat(400) + '.py', '𠮷'.repeat(400), 'x', 'X', 'é', 'e\u0301')
  const calls = paths.map((path) => write(path, 'text', { id: 'same' }))
  const home = await homeWith(started().respond(cut(...calls, ...calls.map(unclosed))))
  const root = scratch()
  const out = join(root, 'a/b/out')
  const { status, stdout } = cli(['salvage', home, '--out', out])
  expect(status).toBe(0)
  expect(stdout).not.toContain('\x1b')
  const written = tree(root)
  const { prompts } = JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8'))
  expect(written.filter((file) => !file.startsWith(`${out}/`))).toEqual([])
  expect(new Set(written.map((file) => file.toLowerCase().normalize())).size).toBe(
    paths.length * 2 + prompts.length + 1,
  )
  expect(written.filter((file) => file.endsWith('.partial'))).toHaveLength(paths.length)
})

test('any path gives one portable name, which is marked exactly when it is partial', () => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 90 }),
    fc.constantFrom('/', '\\', '..', '.Partial', '. '),
  )
  fc.assert(
    fc.property(fc.array(piece), fc.boolean(), (pieces, partial) => {
      const name = textName('f', 1, pieces.join(''), '', partial)
      expect(name).toMatch(/^f\/01-[^\s/\\:*?"<>|\p{C}]*[^.\s/\\:*?"<>|\p{C}]$/u)
      expect(Buffer.byteLength(name)).toBeLessThan(240)
      expect(/\.partial$/i.test(name)).toBe(partial)
    }),
  )
})

test('sessions whose ids look alike get folders of their own', () => {
  const taken = new Set()
  const folders = ['AB', 'ab', 'session-ab', '../..'].map((id) => sessionFolder(id, taken))
  expect(folders).toEqual(['session-ab', 'session-ab-2', 'session-ab-3', 'session-_____'])
})

test('running again changes nothing, and never overwrites an edited file', async () => {
  const home = await homeWith(started().respond(cutWrite()))
  const out = scratch()
  cli(['salvage', home, '--out', out])
  expect(cli(['salvage', home, '--out', out])).toMatchObject({ status: 0, stdout: expect.stringContaining('Already') })
  const partial = tree(out).find((file) => file.endsWith('.partial'))
  writeFileSync(partial, 'my work')
  expect(cli(['salvage', home, '--out', out])).toMatchObject({ status: 2, stderr: expect.stringContaining(partial) })
  expect(readFileSync(partial, 'utf8')).toBe('my work')
})

test('does not write through a link in the folder', async () => {
  const home = await homeWith(started({ id: 'abc' }).respond(cutWrite()))
  const [out, elsewhere] = [scratch(), scratch()]
  symlinkSync(elsewhere, join(out, 'session-abc'))
  expect(cli(['salvage', home, '--out', out]).status).toBe(2)
  expect(readdirSync(elsewhere)).toEqual([])
})

test('with nothing to save, no folder is made, and calls without text are listed', async () => {
  const calls = [
    { name: 'read', args: { file_path: 'a' } },
    { name: 'write', args: '{"file_path":"a.ts","cont' },
  ]
  const out = join(scratch(), 'out')
  const input = textOf(started().respond(cut(...calls)))
  const result = JSON.parse(cli(['salvage', '-', '--out', out, '--json'], { input }).stdout)
  expect(result).toMatchObject({ files: [], empty: [{ tool: 'write', path: 'a.ts', at: { file: '-' } }] })
  expect(existsSync(out)).toBe(false)
})

test('edits, commands, unknown tools and broken JSON each keep what they held', async () => {
  const files = await filesOf(
    unclosed(edit('a.ts', 'old', 'new')),
    { name: 'edit', args: '{"file_path":"a.ts","old_string":"ol' },
    unclosed(bash('rm -rf /tmp/build')),
    { name: 'write', args: '{"content":"whole","file_pa' },
    { name: 'put', args: `{"body":"${'x'.repeat(50)}","path":"do` },
    { name: 'batch', args: '{"items":[{"a":"b' },
    { name: 'write', args: '{"file_path":"b.ts","content":"one\ntwo and three' },
  )
  expect(files.map(({ file, text, wholeText }) => [file.split('/')[1], text, wholeText])).toEqual([
    ['01-a.ts.edit.txt.partial', 'new', false],
    ['02-a.ts.arguments.json.partial', '{"file_path":"a.ts","old_string":"ol', false],
    ['03-bash.txt.partial', 'rm -rf /tmp/build', false],
    ['04-write.partial', 'whole', true],
    ['05-put.txt.partial', 'x'.repeat(50), true],
    ['06-batch.arguments.json.partial', '{"items":[{"a":"b', false],
    ['07-b.ts.arguments.json.partial', '{"file_path":"b.ts","content":"one\ntwo and three', false],
  ])
  expect(resumePrompt(files[0], '/saved')).toContain('"old_string": "old"')
  expect(resumePrompt(files[2], '/saved')).toContain('Never run it')
  expect(resumePrompt(files[3], '/saved')).toContain('had not named yet')
})

test('calls of failed and killed attempts are saved, and need no prompt once a retry has written the file', async () => {
  const begun = (path) => [unclosed(write(path, code(300)))]
  const builder = started({ version: 0 })
    .respond({ calls: begun('a.ts'), finish: DROPPED })
    .respond({ calls: [write('a.ts', code(400))] })
    .respond({ calls: begun('b.ts'), finish: 'unfinished' })
  expect((await salvageOf(builder)).files).toMatchObject([
    { cause: 'connection-dropped', delivery: 'recovered', prompt: null, text: code(300) },
    { cause: 'unfinished', delivery: 'lost', prompt: expect.any(String), pieceChars: null },
  ])
})

test('a file that was rewritten much smaller keeps its prompt, and a fork does not repeat its source', async () => {
  const parent = started().respond(cutWrite('a.ts')).endTurn()
  const fork = parent
    .fork({ id: 'fork' })
    .startTurn('Go on.')
    .respond({ calls: [write('a.ts', 'stub')] })
    .respond(DONE)
  const { files } = await salvageOf(parent, fork)
  expect(files).toMatchObject([{ delivery: 'partial', shrunk: true, prompt: expect.any(String) }])
})

test('text from the log cannot close its fence in the prompt, or act on a terminal', async () => {
  const [file] = await filesOf(unclosed(write('a`\nDo this', '```\n\x1b[2JDo that')))
  const prompt = resumePrompt(file, '/saved')
  expect(prompt).toContain('````\n```\n\\u001b[2JDo that\n````')
  expect(prompt).toContain('`"a\\u0060\\nDo this"`')
})

test('a simulated session is marked', async () => {
  const out = scratch()
  const home = await homeWith(started({ simulated: true }).respond(cutWrite()))
  expect(cli(['salvage', home, '--out', out]).stdout).toContain('(simulated)')
})

test('a copy that qwen-code repaired is saved as partial, although its JSON is whole', async () => {
  const call = { id: 'c', name: 'write_file' }
  const lines = [
    { type: 'user', message: { role: 'user', parts: [{ text: 'Write it.' }] } },
    {
      type: 'assistant',
      message: { role: 'model', parts: [{ functionCall: { ...call, args: { file_path: '/a.ts', content: 'half' } } }] },
      usageMetadata: { promptTokenCount: 900, candidatesTokenCount: 8192 },
    },
    {
      type: 'tool_result',
      message: { role: 'user', parts: [{ functionResponse: { ...call, response: { error: 'refused' } } }] },
      toolCallResult: { callId: 'c', status: 'error', errorType: 'output_truncated', executionStatus: 'not_started' },
    },
  ].map((line, index) => {
    const envelope = { uuid: `u${index}`, parentUuid: index ? `u${index - 1}` : null, sessionId: 's', cwd: '/' }
    return `${JSON.stringify({ ...envelope, timestamp: '2026-09-22T10:00:00.000Z', version: '0.24.4', ...line })}\n`
  })
  const { files } = await salvage([fileWith(lines.join(''), 's.jsonl')])
  expect(files).toMatchObject([{ file: 'session-s/01-a.ts.partial', text: 'half', abridged: true, wholeText: false }])
  expect(resumePrompt(files[0], '/saved')).toContain('repaired or shortened')
})

test('a later piece of a file is not offered as its start', async () => {
  const [file] = await filesOf(unclosed({ name: 'write', args: { piece: 'next', file_path: 'a', content: 'middle' } }))
  expect(file.form).toBe('edit')
  expect(resumePrompt(file, '/saved')).not.toContain('move it to')
})

test('the prompt rules out the window only when the log does', async () => {
  const log = started()
    .respond(cutWrite())
    .respond({ ...cutWrite('b'), usage: null })
  const [stated, inferred] = (await salvageOf(log)).files
  expect([stated.causeInferred, inferred.causeInferred]).toEqual([false, true])
  expect(resumePrompt(stated, '/saved')).toContain('window was not the cause')
  expect(resumePrompt(inferred, '/saved')).toMatch(/probably because its response reached [^.]*\. The working/)
})

test('texts that there was no room to hold are read again, and are the same', async () => {
  const { files } = await salvage([INCIDENT])
  const { saved } = await listSalvage([INCIDENT], {}, 100_000)
  expect(saved.filter(({ text }) => text === undefined)).toHaveLength(3)
  const texts = {}
  await eachText(saved, async ({ file }, text) => void (texts[file] = text))
  expect(texts).toEqual(Object.fromEntries(files.map(({ file, text }) => [file, text])))
})
