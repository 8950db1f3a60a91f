import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { census, resumePrompt, salvage } from '../../../src/index.js'
import {
  DONE,
  INCIDENT,
  cli,
  code,
  cut,
  cutWrite,
  edit,
  homeWith,
  scratch,
  session,
  started,
  unclosed,
  write,
} from '../../support/helpers.js'

const filesOf = async (...builders) => (await salvage([await homeWith(...builders)])).files
const promptedOf = async (...builders) => (await filesOf(...builders)).filter(({ prompt }) => prompt)
const cutText = (text) => ({ ...cut(), text })

test('the incident gets two prompts, each on the attempt that the census calls best, and each with its task', async () => {
  const out = scratch()
  const { stdout } = cli(['salvage', INCIDENT, '--out', out])
  const { files, prompts } = JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8'))
  expect(readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.prompt.md'))).toHaveLength(2)
  const prompted = prompts.map((name) => files.find(({ prompt }) => prompt === name))
  expect(prompted).toMatchObject(
    (await census([INCIDENT])).losses.map(({ path, chars, attempts, best }) => ({
      path,
      chars,
      session: attempts[best].session,
    })),
  )
  const prompt = readFileSync(join(out, prompts[0]), 'utf8')
  expect(prompt).toContain('```\n阅读 docs,然后实现 ops/create_cluster.sh。\n```')
  expect(prompt).toContain(join(out, 'session-221c9b97/01-create_cluster.sh.partial'))
  expect(stdout).toContain('2 to go on from, 2 other attempts.')
  expect(stdout).toContain(`Next: cat ${join(out, prompts[0])}\n`)
})

test('the edits of one file share a prompt, which names them all', async () => {
  const files = await filesOf(started().respond(cut(edit('a.ts', 'x', 'y'), unclosed(edit('a.ts', 'p', code(90))))))
  expect(files).toMatchObject([
    { prompt: expect.any(String), related: [files[1].file] },
    { prompt: null, delivery: 'lost' },
  ])
})

describe('the task', () => {
  const [OLD, TASK] = [
    'Rename the helpers, then tidy all of the imports.',
    'Build the importer for the legacy invoices, in full.',
  ]
  const afterOld = (options) => session(options).startTurn(OLD).respond(DONE).endTurn()
  const stopped = () => afterOld().startTurn(TASK).respond(cutWrite('other.ts')).endTurn()
  const RETRY = 'That stopped halfway through, so would you please try it once again?'

  test.each([
    ['is that of the cut turn', () => afterOld().startTurn('Now the importer.'), ['Now the importer.']],
    ['holds what was said during the turn', () => afterOld().startTurn(TASK).input(OLD), [TASK, OLD]],
    ['leaves out what the harness put in', () => afterOld().startTurn(TASK).input(OLD, { kind: 'plugin' }), [TASK]],
    ['goes back behind a yes', () => afterOld().startTurn('好的'), [OLD, '好的']],
    [
      'goes back behind a nudge',
      () => stopped().startTurn('Go on from where you stopped.'),
      [TASK, 'Go on from where you stopped.'],
    ],
    ['does not, if a short prompt names the file', () => stopped().startTurn('Write A.ts.'), ['Write A.ts.']],
    ['does not, for new work after a cut', () => stopped().startTurn(OLD), [OLD]],
    [
      'goes back to the first attempt at the file',
      () => afterOld().startTurn(TASK).respond(cutWrite('a.ts', 100)).endTurn().startTurn(RETRY),
      [TASK, RETRY],
    ],
    [
      'of a subagent is what it was sent to do',
      () => afterOld({ parent: 'p', label: 'child' }).startTurn(TASK),
      [OLD, TASK],
    ],
    ['is empty if the log has none', () => session().startTurn(), []],
  ])('%s', async (_, begin, task) => {
    const log = begin()
      .respond(cutWrite('a.ts'))
      .endTurn()
      .startTurn('Never mind all that, and list the files in this folder.')
    expect((await promptedOf(log)).find(({ path }) => path === 'a.ts').task).toEqual(task)
  })

  test('keeps its first message and its last seven', async () => {
    const log = session().startTurn(TASK)
    for (let count = 0; count < 20; count++) log.respond(DONE).endTurn().startTurn(`${count}`)
    expect((await promptedOf(log.respond(cutWrite())))[0].task).toEqual([TASK, ...'13 14 15 16 17 18 19'.split(' ')])
  })

  test('cannot close its fence, or act on a terminal', async () => {
    const [file] = await promptedOf(session().startTurn('a\r\n```\n\x1b[2Jb').respond(cutWrite()))
    expect(resumePrompt(file, '/saved')).toContain('````\na\n```\n\\u001b[2Jb\n````')
  })
})

describe('a cut answer', () => {
  test('is saved as it streamed, and its prompt names the parts before it', async () => {
    const log = started().respond(cutText('One, ')).endTurn().startTurn('continue').respond(cutText('two\n'))
    const out = scratch()
    const { files, prompts } = JSON.parse(cli(['salvage', await homeWith(log), '--out', out, '--json']).stdout)
    expect(files.map(({ file }) => readFileSync(join(out, file), 'utf8'))).toEqual(['One, ', 'two\n'])
    expect(files).toMatchObject([
      { form: 'answer', prompt: null, delivery: null, file: expect.stringMatching(/01-answer\.md\.partial$/) },
      { callId: null, prompt: prompts[0], task: ['Do the task.', 'continue'], related: [files[0].file] },
    ])
    expect(readFileSync(join(out, prompts[0]), 'utf8')).toMatch(/^An earlier answer stopped short[^]*Give the rest/)
  })

  test('needs no prompt once the model went on; and reasoning, or words before a call, are no answer', async () => {
    const log = started()
      .respond(cutText('One'))
      .respond({ ...cut(), reasoning: 'Hmm' })
      .respond({ ...cut(unclosed(write('a.ts'))), text: 'I will write it.' })
    expect(await filesOf(log)).toMatchObject([{ text: 'One', prompt: null }, { form: 'file' }])
  })

  test('is found with an index too', async () => {
    const [home, cache] = [await homeWith(started().respond(cutText('One')).endTurn()), scratch()]
    await new Promise((resolve) => setTimeout(resolve, 30))
    await census([home], { cache })
    expect((await salvage([home], { cache })).files).toMatchObject([{ text: 'One', task: ['Do the task.'] }])
  })
})

test('a prompt warns of a text that repeats itself', async () => {
  const [file] = await promptedOf(started().respond(cut(unclosed(write('a.ts', 'again and '.repeat(900))))))
  expect(resumePrompt(file, '/saved')).toContain('repeating itself')
})
