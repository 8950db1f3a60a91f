// Tries the relay on a model that nobody scripted. What the client got is judged against what the server really sent.
//
//   npm run bench:model -- URL [--model NAME] [--cuts 50] [--cap 80] [--only text|write] [--no-prefill] [--show]
import { parseArgs } from 'node:util'
import { recoveringFetch } from '../src/relay/index.js'
import { readArguments, streamedText } from '../src/session/arguments.js'
import { Received } from '../src/session/received.js'
import type { Reply } from '../src/session/reply.js'
import { CODECS, readChunks, type Codec } from '../src/wire/index.js'
import { tableOf } from './report.js'

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string', default: 'local' },
    cuts: { type: 'string', default: '50' },
    cap: { type: 'string', default: '80' },
    protocols: { type: 'string', default: 'chat,responses,messages' },
    only: { type: 'string' },
    'no-prefill': { type: 'boolean' },
    show: { type: 'boolean' },
  },
})
const [cuts, cap] = [Number(flags.cuts), Number(flags.cap)]
const codecs = Object.values(CODECS).filter(({ name }) => flags.protocols.split(',').includes(name))
if (!URL.canParse(positionals[0] ?? '') || !(cuts > 0 && cap > 0) || codecs.length === 0) {
  console.error("Give the server's URL, without /v1. MODEL_API_KEY is its key, if it needs one.")
  process.exit(2)
}
const base = positionals[0]!.replace(/\/+$/, '')
const key = process.env.MODEL_API_KEY ?? 'none'
const HEADERS = {
  'content-type': 'application/json',
  authorization: `Bearer ${key}`,
  'x-api-key': key,
  'anthropic-version': '2023-06-01',
}

const TOPICS = 'tides bridges glaciers beekeeping railways volcanoes lighthouses paper coffee chess clocks'.split(' ')
const JOBS = 'sorting geometry statistics dates strings matrices primes currencies queues parsing colours'.split(' ')
const TEXT = { type: 'string' }
const WRITE = {
  name: 'write',
  description: 'Writes a file.',
  parameters: { type: 'object', properties: { file_path: TEXT, content: TEXT }, required: ['file_path', 'content'] },
}
const SAME_CHARS = 40

interface Exchange {
  /** What the relay added to the conversation, other than the model's own words. */
  notices: string[]
  reply: Promise<Reply>
  isProbe: boolean
}

async function receive(codec: Codec, response: Response): Promise<Received> {
  const received = new Received()
  try {
    for await (const chunk of await readChunks(codec, response)) received.add(chunk)
  } catch {
    // The relay hangs up on a follow-up that does not fit.
  }
  return received
}

/** Null when the first reply was not cut, or not where this kind wants it. */
async function tryOnce(kind: string, codec: Codec, stream: boolean, seed: number): Promise<[string, number] | null> {
  const exchanges: Exchange[] = []
  let wasCut = false
  const tapped: typeof fetch = async (url, init) => {
    const response = await fetch(url, init)
    const request = codec.readRequest(JSON.parse(String(init?.body)))
    const notices = request.messages().flatMap(({ role, text }, at) => (at > 1 && role !== 'assistant' ? text : []))
    const reply = receive(codec, response.clone()).then((received) => received.reply(true))
    exchanges.push({ notices, reply, isProbe: request.maxTokens === 1 })
    const headers = new Headers(response.headers)
    if (flags['no-prefill']) headers.delete('server')
    return new Response(response.body, { status: response.status, headers })
  }
  const send = recoveringFetch({ fetch: tapped, leastCap: 1, onRecovery: () => (wasCut = true) })
  const task =
    kind === 'text'
      ? `Explain the history of ${TOPICS[seed % TOPICS.length]} in two paragraphs.`
      : `Save Python functions for ${JOBS[seed % JOBS.length]} in ${JOBS[seed % JOBS.length]}.py`
  const { stream_options: options, ...begun } = codec.begin(flags.model, kind === 'text' ? [] : [WRITE])
  const request = { ...begun, stream, stream_options: stream ? options : undefined }
  const body = JSON.stringify(codec.extend(request, [{ role: 'user', text: task }], cap))
  const response = await send(`${base}/v1${codec.path}`, { method: 'POST', headers: HEADERS, body })
  if (!response.ok) throw new Error(`${codec.name}: status ${response.status}: ${await response.text()}`)
  const received = await receive(codec, response)
  const sent = await Promise.all(exchanges.filter(({ isProbe }) => !isProbe).map(({ reply }) => reply))
  if (!wasCut || sent[0]!.calls.length !== Number(kind === 'write')) return null
  const [got, isLength] = [received.reply(false), received.finish?.reason === 'max-tokens']
  const verdict = !received.finish
    ? 'FAULT: no finish'
    : holdsNotice(got, exchanges)
      ? 'FAULT: notice text'
      : (kind === 'text' ? judgeText : judgeWrite)(got, isLength, sent)
  if (flags.show) console.error(JSON.stringify({ kind, protocol: codec.name, stream, verdict, sent, got }))
  return [verdict, exchanges.length]
}

const contentOf = ({ calls }: Reply): string => streamedText(readArguments(calls[0]?.arguments ?? ''), 'content') ?? ''

/** A notice's own words come before the blank line that begins its quotation. */
function holdsNotice(got: Reply, exchanges: readonly Exchange[]): boolean {
  const words = exchanges.flatMap(({ notices }) =>
    notices.flatMap((notice) => notice.split('\n\n')[0]!.split(/(?<=\.) /)),
  )
  return [...words, '<<MORE>>'].some(
    (sentence) => sentence.length > 7 && (got.text + contentOf(got)).includes(sentence),
  )
}

/** Where each join lies, if `whole` is `start` and then a part of each of some follow-ups, in order. */
function joinsIn(whole: string, start: string, followUps: readonly string[]): number[] | null {
  const joins: number[] = []
  let at = start.length
  for (const text of followUps) {
    let length = Math.min(text.length, whole.length - at)
    while (length > 0 && !text.includes(whole.slice(at, at + length))) length--
    if (
      length === 0 ||
      (length < SAME_CHARS && at + length < whole.length && !text.endsWith(whole.slice(at, at + length)))
    )
      continue
    joins.push(at)
    at += length
  }
  return whole.startsWith(start) && at === whole.length ? joins : null
}

function repeatsAt(whole: string, at: number): boolean {
  const after = whole.slice(at).trimStart()
  const before = whole.slice(0, at).trimEnd()
  if (after.length >= SAME_CHARS && whole.trimStart().startsWith(after.slice(0, SAME_CHARS))) return true
  for (let length = SAME_CHARS; length <= Math.min(before.length, after.length); length++)
    if (before.endsWith(after.slice(0, length))) return true
  return false
}

function judgeText({ text }: Reply, isLength: boolean, [first, ...later]: readonly Reply[]): string {
  const joins = joinsIn(
    text,
    first!.text,
    later.map((reply) => reply.text),
  )
  if (!joins) return 'FAULT: text that was not sent'
  if (joins.some((at) => repeatsAt(text, at))) return 'FAULT: repeat at a join'
  return !isLength ? 'joined' : joins.length > 0 ? 'joined, then given up' : 'first reply'
}

function judgeWrite(got: Reply, isLength: boolean, sent: readonly Reply[]): string {
  const [content, streamed] = [contentOf(got), contentOf(sent[0]!)]
  if (isLength) return content === streamed ? 'first reply' : 'FAULT: not the first reply'
  if (got.calls.length !== 1 || !got.calls[0]!.complete) return 'FAULT: no whole call'
  if (streamed.includes(content.trim())) return 'FAULT: only what had streamed'
  if (sent.slice(1).some((reply) => contentOf(reply) === content)) return 'rewritten'
  // Each line of a joined file was sent, and so was each pair of neighbours: the repeat spans the join.
  const lines = content.split('\n')
  const pairs = lines.slice(1).map((line, at) => `${lines[at]}\n${line}`)
  return pairs.every((pair) => sent.some((reply) => contentOf(reply).includes(pair))) ? 'joined' : 'FAULT: bad join'
}

const rows: string[][] = []
for (const kind of flags.only ? [flags.only] : ['text', 'write']) {
  const modes = codecs.flatMap((codec) =>
    [true, false].map((stream) => ({ codec, stream, results: [] as [string, number][] })),
  )
  for (let done = 0, seed = 0; done < cuts; seed++) {
    if (seed > 20 * cuts) throw new Error(`Too few replies were cut in ${kind}. Lower --cap.`)
    const { codec, stream, results } = modes[done % modes.length]!
    const result = await tryOnce(kind, codec, stream, seed)
    if (result) done += Number(results.push(result) > 0)
  }
  for (const { codec, stream, results } of modes) {
    const count = (wanted: string): string => String(results.filter(([verdict]) => verdict === wanted).length)
    const faults = results.filter(([verdict]) => verdict.startsWith('FAULT')).map(([verdict]) => verdict)
    const verdicts = ['joined', 'rewritten', 'joined, then given up', 'first reply'].map(count)
    const requests = results.reduce((sum, [, made]) => sum + made, 0)
    rows.push([
      `${kind}, ${codec.name}${stream ? ', streamed' : ''}`,
      ...verdicts,
      String(faults.length),
      String(requests),
    ])
    for (const fault of faults) console.error(`${kind}, ${codec.name}: ${fault}`)
    if (faults.length > 0) process.exitCode = 1
  }
}
console.log(tableOf(['Cut', 'Joined', 'Rewritten', 'Joined, then given up', 'First reply', 'Faults', 'Requests'], rows))
