// What `cutoff relay` costs against a direct connection. The relay is a process of its own, whose memory is read from
// /proc; the synthetic provider and the client share this one.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, request, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { median } from 'simple-statistics'
import type { ModelChunk } from '../src/session/message.js'
import { CODECS, codecFor, type Codec } from '../src/wire/index.js'
import { tableOf } from './report.js'

const PROMPT_CHARS = 100_000
const TOKEN_CHARS = 4
/** A provider sends few events at a time. */
const EVENTS_AT_ONCE = 8
/** Of each long write. */
const TOKENS_A_SECOND = 100
const [PAIRS, STREAMS, WRITE_TOKENS, REQUESTS, ROUND] = [300, 200, 4000, 10_000, 1000]

const source = (chars: number): string =>
  Array.from({ length: chars / 20 }, (_, n) => `const row${n} = sum(${(n * 7919) % 1009}, "total")\n`)
    .join('')
    .slice(0, chars)
const PROMPT = source(PROMPT_CHARS)
const FILE = source(WRITE_TOKENS * TOKEN_CHARS)
const STRING = { type: 'string' }
const WRITE = { name: 'write', description: '', parameters: { properties: { file_path: STRING, content: STRING } } }

/** The harness names its reply in a header, which the relay passes on to every follow-up. */
type Kind = 'hello' | 'write' | 'cut-write' | 'small-cut'

function chunksOf(kind: Kind, isFollowUp: boolean): ModelChunk[] {
  const tokens = (all: string): string[] => all.match(new RegExp(`[^]{1,${TOKEN_CHARS}}`, 'g')) ?? []
  const said = tokens('I will write the file now.').map((text): ModelChunk => ({ type: 'text', index: 0, text }))
  const end = (index: number, reason: 'stop' | 'tool-calls' | 'max-tokens'): ModelChunk[] => [
    { type: 'block-end', index },
    { type: 'finish', reason },
  ]
  if (kind === 'hello') return [...said, ...end(0, 'stop')]
  const file = kind === 'small-cut' ? FILE.slice(0, 400) : FILE
  const isCut = kind !== 'write' && !isFollowUp
  const content = isFollowUp ? file.slice(-350) : isCut ? file.slice(0, -100) : file
  const json = JSON.stringify({ file_path: 'a.js', content }).slice(0, isCut ? -2 : undefined)
  const call = tokens(json).map((text): ModelChunk => ({ type: 'tool-call', index: 1, id: 'c', name: 'write', text }))
  return [...said, { type: 'block-end', index: 0 }, ...call, ...end(1, isCut ? 'max-tokens' : 'tool-calls')]
}

const played = new Map<string, string[]>()

function eventsOf(codec: Codec, kind: Kind, isFollowUp: boolean): string[] {
  const key = `${codec.name} ${kind} ${isFollowUp}`
  if (!played.has(key)) {
    const encoder = codec.encoder({ id: 'reply-4f1c0a9e7b2d4c6f8a3e5d1b', model: 'synthetic-model' })
    played.set(key, [
      encoder.open(),
      ...chunksOf(kind, isFollowUp).map((chunk) => encoder.encode(chunk)),
      encoder.close(),
    ])
  }
  return played.get(key)!
}

/** Awaited before the last event of each first reply. */
let beforeEnd = (): Promise<unknown> | undefined => undefined

const server = createServer(async (incoming, response) => {
  const isFollowUp = (await text(incoming)).includes('did not run')
  const events = eventsOf(codecFor(incoming.url!)!, incoming.headers['x-kind'] as Kind, isFollowUp)
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  for (let at = 0; at < events.length - 1; at += EVENTS_AT_ONCE) {
    if (!response.write(events.slice(at, Math.min(at + EVENTS_AT_ONCE, events.length - 1)).join('')))
      await once(response, 'drain')
    await (incoming.headers['x-kind']!.includes('write')
      ? sleep((1000 * EVENTS_AT_ONCE) / TOKENS_A_SECOND)
      : nextTurn())
  }
  if (!isFollowUp) await beforeEnd()
  response.end(events.at(-1))
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const direct = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

const codecs = Object.values(CODECS)
const bodies = codecs.map((codec) =>
  JSON.stringify(codec.extend(codec.begin('synthetic-model', [WRITE]), [{ role: 'user', text: PROMPT }], 8192)),
)

/** Gives the milliseconds to the first token, once the reply has ended as it should. */
async function ask(url: string, turn: number, kind: Kind): Promise<number> {
  const at = turn % codecs.length
  const startedAt = performance.now()
  const outgoing = request(url + codecs[at]!.path, { method: 'POST', headers: { 'x-kind': kind } }).end(bodies[at])
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage]
  let [ms, tail] = [NaN, '']
  for await (const bytes of response) {
    tail = tail.slice(-2 * FILE.length) + String(bytes)
    if (Number.isNaN(ms) && tail.includes('"I wi"')) ms = performance.now() - startedAt
  }
  if (Number.isNaN(ms) || !/reason":"(?:stop|tool_calls|end_turn|tool_use)"|response\.completed/.test(tail))
    throw new Error(`A ${kind} reply on ${codecs[at]!.name} did not end whole.`)
  return ms
}

async function withRelay<Result>(
  work: (url: string, megabytes: (field: string) => number) => Promise<Result>,
): Promise<Result> {
  const relay = spawn(process.execPath, ['bin/cutoff.cjs', 'relay', '--upstream', direct], {
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  createInterface(relay.stderr).on('line', (line) => line.includes(': recovered') || console.error(line))
  const megabytes = (field: string): number =>
    (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${relay.pid}/status`, 'utf8'))![1]) * 1024) / 1e6
  try {
    return await work(String(await once(relay.stdout, 'data')).trim(), megabytes)
  } finally {
    relay.kill()
  }
}

const [directMs, relayedMs] = await withRelay(async (url) => {
  const pairs: [number, number][] = []
  for (let turn = 0; turn < PAIRS; turn++) pairs.push([await ask(direct, turn, 'hello'), await ask(url, turn, 'hello')])
  return [median(pairs.map(([ms]) => ms)), median(pairs.map(([, ms]) => ms))] as const
})

const peak = await withRelay(async (url, megabytes) => {
  const waiting: (() => void)[] = []
  beforeEnd = (): Promise<void> =>
    new Promise((resolve) => waiting.push(resolve) === STREAMS && waiting.forEach((release) => release()))
  await Promise.all(
    Array.from({ length: STREAMS }, (_, turn) => ask(url, turn, turn % 4 === 0 ? 'cut-write' : 'write')),
  )
  beforeEnd = (): undefined => undefined
  return megabytes('VmHWM')
})

const rounds = await withRelay(async (url, megabytes) => {
  const sizes: number[] = []
  for (let turn = 0; turn < REQUESTS; turn += 10) {
    await Promise.all(Array.from({ length: 10 }, (_, n) => ask(url, turn + n, n === 0 ? 'small-cut' : 'hello')))
    sizes.push(megabytes('VmRSS'))
  }
  return Array.from({ length: REQUESTS / ROUND }, (_, n) =>
    median(sizes.slice((n * ROUND) / 10, ((n + 1) * ROUND) / 10)),
  )
})
server.close().closeAllConnections()

// The first rounds are the heap finding its size.
const growth = rounds.at(-1)! / rounds[2]!
const goals: [measure: string, value: number, most: number, unit: string][] = [
  [
    `Added to the first token (${relayedMs.toFixed(1)} ms against ${directMs.toFixed(1)})`,
    relayedMs - directMs,
    5,
    ' ms',
  ],
  [`Peak memory, ${STREAMS} writes of ${WRITE_TOKENS} tokens held at once, a quarter cut`, peak, 200, ' MB'],
  [`Memory in the last thousand of ${REQUESTS} requests, against the third`, growth, 1.1, 'x'],
]
const rows = goals.map(([measure, value, most, unit]) => [
  measure,
  value.toPrecision(3) + unit,
  most + unit,
  value < most ? 'met' : 'MISSED',
])
console.log(tableOf(['Measure', 'Now', 'Under', 'Goal'], rows))
console.log(`MB in each thousand: ${rounds.map((size) => size.toFixed(0)).join(' ')}`)
if (goals.some(([, value, most]) => !(value < most))) process.exitCode = 1
