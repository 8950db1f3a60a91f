// The expected figures here are those of the incident report.
import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { buildIncident } from '../../fixtures/incident.js'
import { census, inspect, steps, verdictLines } from '../../src/index.js'
import { INCIDENT, homeWith } from '../support/helpers.js'

const filesIn = (home) =>
  readdirSync(join(home, 'sessions'), { recursive: true })
    .filter((name) => name.endsWith('.zstd'))
    .sort()
    .map((name) => join(home, 'sessions', name))

test('the fixture is what its generator writes, and is under 3 MB', async () => {
  const contents = (home) => filesIn(home).map((file) => readFileSync(file, 'base64'))
  expect(contents(INCIDENT)).toEqual(contents(await homeWith(...buildIncident())))
  expect(filesIn(INCIDENT).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(3e6)
})

test("the children's verdict lines", async () => {
  expect(verdictLines((await census([INCIDENT], { parent: '0d5e22a7' })).totals)).toEqual([
    'TRUNCATED_TOOLCALL_CENSUS: sessions=17 max_tokens=4 truncated_toolcall=4 clean=13',
    'SESSION_OUTCOMES: completed=9 max_tokens=4 error=0 aborted=0 open=4 other=0',
    'DELIVERY_CENSUS: dropped_calls=4 recovered=0 lost=4 unknown=0 wasted_output_tokens=128001 wasted_minutes=19.8 partial=0',
    'STREAM_CENSUS: stalls=0 context_overflows=0 failed_attempts=0',
    'READ_CENSUS: logs=17 damaged=0 unreadable=0',
  ])
})

test('the four seats', async () => {
  const clock = (iso) => new Date(Date.parse(iso) + 8 * 3_600_000).toISOString().slice(11, 19)
  const rows = (await census([INCIDENT])).sessions.flatMap(({ id, label, createdAt, findings }) =>
    findings.map((cut) =>
      [id.slice(0, 8), label, clock(createdAt), clock(cut.time), Math.round(cut.turnMs / 1000), cut.step]
        .concat(cut.outputTokens, cut.reasoningTokens, cut.promptTokens, cut.calls[0].argumentChars)
        .join(' '),
    ),
  )
  expect(rows).toEqual([
    '9b9ae011 W2建集群前置审计门 18:24:12 18:30:00 348 23 32000 12093 102114 54534',
    '6c1466c6 W2建集群脚本与dry-run 18:24:12 18:28:25 254 13 32001 20 85999 90252',
    '9b2367b8 W2前置门脚本重做 18:55:39 18:59:44 246 10 32000 8067 64674 69047',
    '221c9b97 W2建集群脚本重做 18:55:39 19:01:20 341 17 32000 4399 61585 83842',
  ])
})

test('the control', async () => {
  const { session, attempts } = await inspect('b957e957-b996-4676-bc88-5ed7bc0b2bcc', { in: [INCIDENT], step: 2 })
  expect(session).toMatchObject({ label: 'W2前置门只实现不读文档', outcome: 'completed', attempts: 61 })
  expect(attempts).toMatchObject([
    { outputTokens: 18_955, calls: [{ argumentChars: 34_698, streamedChars: 32_170, result: 'succeeded' }] },
  ])
  expect((await steps([session.file])).sessions[0].steps.filter(({ finding }) => finding)).toEqual([])
})

test("the control's edits grow its file to 40,436 bytes", () => {
  const control = buildIncident().find(({ options }) => options.id.startsWith('b957e957'))
  let file = ''
  for (const line of control.batches
    .join('')
    .split('\n')
    .filter((one) => one.startsWith('{"type":"tool/call"'))) {
    const args = JSON.parse(JSON.parse(line).data.arguments)
    file = args.content ?? (args.old_string ? file.replace(args.old_string, () => args.new_string) : file)
  }
  expect(Buffer.byteLength(file)).toBe(40_436)
})
