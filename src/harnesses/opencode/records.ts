// A session's rows as a log that only grows, so that what was hashed of it stays the start of it.
//
// opencode rewrites rows: a message is finished in place, and gets summaries and marks long after. So a record holds
// only what never changes again, and the log stops at the first row of a live response that may.
import type { Snapshot } from '../../logs/sqlite.js'
import { asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'

export interface Ending {
  /** Null for a response whose harness was killed. */
  time: number | null
  finish: unknown
  tokens: unknown
  error: { name: unknown; message: unknown; status: unknown } | undefined
}

export interface ToolPart {
  id: string
  tool: string
  status: unknown
  input: unknown
  output: string
  time: number | null
  /** Absent unless it is a command; null for one that was stopped. */
  exit: unknown
  child: unknown
  interrupted: unknown
}

export type SessionRecord =
  | { type: 'user'; time: number | null; text: string; isPersons: boolean; compaction?: 'overflow' | 'other' }
  | { type: 'assistant'; time: number | null; model: unknown; provider: unknown; cwd: unknown; isSummary: boolean }
  | { type: 'step-start'; time: number | null }
  | { type: 'text' | 'reasoning'; text: string }
  | ({ type: 'tool' } & ToolPart)
  | { type: 'step-finish'; finish: unknown; tokens: unknown }
  | ({ type: 'end' } & Ending)
  | { type: 'unreadable'; row: string }

const MESSAGES = 'SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id'
const PARTS = 'SELECT id, time_created, data FROM part WHERE message_id = ? ORDER BY id'

interface Stored {
  id: string
  time: number | null
  data: JsonObject | null
}

function* storedIn(snapshot: Snapshot, sql: string, key: string): Generator<Stored> {
  for (const { id, time_created: time, data } of snapshot.rows(sql, key))
    yield { id: String(id), time: asTime(time), data: parseObject(asString(data) ?? '') }
}

const isLive = ({ data }: Stored): boolean =>
  data?.role === 'assistant' && asTime(asObject(data.time).completed) === null

export function* recordsOf(snapshot: Snapshot, sessionId: string): Generator<SessionRecord> {
  const recordsFor = (message: Stored, mayChange: boolean): Generator<SessionRecord> =>
    messageRecords(message, storedIn(snapshot, PARTS, message.id), mayChange)
  /** A response with no end, and the messages that were queued behind it. A later response shows that it is dead. */
  let held: Stored[] = []
  for (const message of storedIn(snapshot, MESSAGES, sessionId)) {
    if (message.data?.role === 'assistant') {
      for (const earlier of held) yield* recordsFor(earlier, false)
      held = []
    }
    if (held.length > 0 || isLive(message)) held.push(message)
    else yield* recordsFor(message, false)
  }
  if (held[0]) yield* recordsFor(held[0], true)
}

function* messageRecords({ id, data }: Stored, parts: Iterable<Stored>, mayChange: boolean): Generator<SessionRecord> {
  if (!data) return yield { type: 'unreadable', row: `message ${id}` }
  const { created, completed } = asObject(data.time)
  const time = asTime(created)
  if (data.role === 'user') return yield* userRecords([...parts], time)
  if (data.role !== 'assistant') return
  const { modelID: model, providerID: provider } = data
  yield { type: 'assistant', time, model, provider, cwd: asObject(data.path).cwd, isSummary: data.summary === true }
  for (const part of parts) {
    if (mayChange && part.data && !isSettled(part.data)) return
    const record = partRecord(part)
    if (record) yield record
  }
  if (mayChange) return
  const { name, data: details } = asObject(data.error)
  const error =
    typeof name !== 'string'
      ? undefined
      : { name, message: asObject(details).message, status: asObject(details).statusCode }
  yield { type: 'end', time: asTime(completed), finish: data.finish, tokens: data.tokens, error }
}

/** A message's row is written just before its parts. */
function* userRecords(parts: readonly Stored[], time: number | null): Generator<SessionRecord> {
  for (const { id, data } of parts) if (!data) yield { type: 'unreadable', row: `part ${id}` }
  const all = parts.flatMap(({ data }) => (data ? [data] : []))
  if (all.length === 0) return
  const own = all.filter(({ synthetic }) => synthetic !== true)
  const compaction = all.find(({ type }) => type === 'compaction')
  yield {
    type: 'user',
    time,
    text: (own.length > 0 ? own : all).flatMap(({ text }) => asString(text) ?? []).join('\n'),
    isPersons: own.length > 0,
    compaction: compaction && (compaction.overflow === true ? 'overflow' : 'other'),
  }
}

function isSettled({ type, state, time }: JsonObject): boolean {
  if (type === 'tool') return asObject(state).status === 'completed' || asObject(state).status === 'error'
  return (type !== 'text' && type !== 'reasoning') || asTime(asObject(time).end) !== null
}

function partRecord({ id, time, data }: Stored): SessionRecord | null {
  if (!data) return { type: 'unreadable', row: `part ${id}` }
  const { type } = data
  if (type === 'text' || type === 'reasoning') return { type, text: asString(data.text) ?? '' }
  if (type === 'step-start') return { type, time }
  if (type === 'step-finish') return { type, finish: data.reason, tokens: data.tokens }
  if (type !== 'tool') return null
  const state = asObject(data.state)
  const { exit, sessionId: child, interrupted } = asObject(state.metadata)
  return {
    type,
    id: asString(data.callID) ?? '',
    tool: asString(data.tool) ?? '',
    status: state.status,
    input: state.input,
    output: asString(state.output ?? state.error) ?? '',
    time: asTime(asObject(state.time).start) ?? time,
    exit,
    child,
    interrupted,
  }
}
