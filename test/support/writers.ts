// Writes the same synthetic session in the format of each harness.
//
// A response is `{ text, calls, output, cut }`. A call is `{ path, content }` or `{ command, exit }`, and with `cut` its
// text stops short. `save(folder)` gives the path of the session.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import sqlite from 'node-sqlite3-wasm'
import { census } from '../../src/index.js'
import { T0, fileWith, scratch, session, textOf } from './helpers.js'
import { claude, qwen } from './transcripts.js'

let ids = 0
const nextId = (prefix) => `${prefix}${String(++ids).padStart(8, '0')}`
const iso = (time) => new Date(time).toISOString()
const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('')
const unclosed = (args) => JSON.stringify(args).slice(0, -2)
const argsOf = ({ path, content, command }, pathKey) => (command ? { command } : { [pathKey]: path, content })
const LATER = 3_600_000

class Dsh {
  constructor(
    readonly id,
    readonly builder = session({ id, cap: 4096 }),
  ) {}

  prompt(text = 'Do the task.') {
    this.builder.startTurn(text)
    return this
  }

  say({ text, calls = [], output = 50, cut }) {
    const scripted = calls.map((call) => {
      const args = argsOf(call, 'file_path')
      return { name: call.command ? 'bash' : 'write', args: call.cut ? unclosed(args) : args }
    })
    this.builder.respond({
      text,
      calls: scripted,
      usage: { outputTokens: output },
      ...(cut && { finish: 'max-tokens' }),
    })
    if (cut || calls.length === 0) this.builder.endTurn()
    return this
  }

  fork = (id) => new Dsh(id, this.builder.fork({ id, createdAt: this.builder.now + LATER }))
  child = (id) => new Dsh(id, session({ id, cap: 4096, parent: this.id, label: 'child', createdAt: T0 + LATER }))
  save = (folder) => fileWith(textOf(this.builder), `${this.id}/session.v3.jsonl`, folder)
}

class Transcript {
  constructor(
    readonly id,
    envelope = { sessionId: id },
  ) {
    this.log = this.open(envelope)
  }

  prompt(text) {
    this.log.prompt(text)
    return this
  }

  fork(id) {
    const fork = new this.constructor(id)
    fork.log.lines = this.log.lines.map((line) => ({ ...line, sessionId: id, forkedFrom: { sessionId: this.id } }))
    fork.log.now += LATER
    return fork
  }

  child(id) {
    const child = new this.constructor(id, { sessionId: this.id, isSidechain: true, agentId: id })
    child.log.now += LATER
    return child
  }

  save = (folder) => fileWith(this.log.text, `${this.id}.jsonl`, folder)
}

class Qwen extends Transcript {
  open(envelope) {
    return qwen(envelope)
  }

  say({ text, calls = [], output = 50, cut }) {
    const parts = calls.map((call) => [
      nextId('c'),
      call.command ? 'run_shell_command' : 'write_file',
      argsOf(call, 'file_path'),
    ])
    this.log.say(1000 + ++ids, output, ...(text ? [text] : []), ...parts)
    const refusal = [{ error: 'No.' }, { errorType: 'output_truncated', executionStatus: 'not_started' }]
    for (const [id] of parts) this.log.result(id, ...(cut ? refusal : []))
    return this
  }
}

class Claude extends Transcript {
  open(envelope) {
    return claude(envelope)
  }

  say({ text, calls = [], output = 50, cut }) {
    const blocks = calls.map((call) => {
      const args = argsOf(call, 'file_path')
      const input = call.cut ? { __unparsedToolInput: { raw: unclosed(args), len: unclosed(args).length } } : args
      return [nextId('c'), call.command ? 'Bash' : 'Write', input]
    })
    this.log.say(
      cut ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
      output,
      ...(text ? [text] : []),
      ...blocks,
    )
    for (const [index, [id]] of blocks.entries()) this.log.result(id, 'Done.', calls[index].cut === true)
    return this
  }
}

export class Pi {
  now = T0

  constructor(
    readonly id = nextId('pi-'),
    header = {},
  ) {
    this.lines = [{ type: 'session', version: 3, id, timestamp: iso(T0), cwd: '/srv/app', ...header }]
  }

  add(entry) {
    this.lines.push({ type: 'message', id: nextId(''), parentId: null, timestamp: iso((this.now += 1000)), ...entry })
    return this
  }

  prompt(text = 'Do the task.', timestamp = this.now + 500) {
    return this.add({ message: { role: 'user', content: [{ type: 'text', text }], timestamp } })
  }

  assistant(content, stopReason, more = {}) {
    const usage = { input: 100, output: more.output ?? 50, cacheRead: 900, cacheWrite: 0 }
    const route = { provider: 'local', model: 'synthetic-model' }
    const message = { role: 'assistant', content, ...route, usage, stopReason, timestamp: this.now, durationMs: 1000 }
    return this.add({ message: { ...message, ...more } })
  }

  result(toolCallId, text = 'Done.', isError = false, more = {}) {
    return this.add({
      message: { role: 'toolResult', toolCallId, content: [{ type: 'text', text }], isError, ...more },
    })
  }

  say({ text, calls = [], output, cut }) {
    const blocks = calls.map((call) => {
      const block = { type: 'toolCall', id: nextId('c'), name: call.name ?? (call.command ? 'bash' : 'write') }
      const args = argsOf(call, 'path')
      const argumentsError = `Bad JSON\n\nReceived arguments:\n${call.raw ?? unclosed(args)}`
      return call.cut ? { ...block, arguments: {}, argumentsError } : { ...block, arguments: args }
    })
    const content = [...(text ? [{ type: 'text', text }] : []), ...blocks]
    this.assistant(content, cut ? 'length' : calls.length > 0 ? 'toolUse' : 'stop', { output })
    for (const [index, { id, name }] of blocks.entries())
      if (cut) this.result(id, `Tool call "${name}" was not executed.`, true)
      else this.result(id, 'Done.', Boolean(calls[index].exit || calls[index].cut))
    return this
  }

  fork(id) {
    const now = this.now + LATER
    const fork = new Pi(id, {
      timestamp: iso(now),
      parentSession: `C:\\gone\\2026-09-22T10-00-00-000Z_${this.id}.jsonl`,
    })
    fork.lines.push(...this.lines.slice(1))
    return Object.assign(fork, { now })
  }

  save = (folder) => fileWith(jsonLines(this.lines), `${this.id}.jsonl`, folder)
}

export const patchOf = (path, content) =>
  `*** Begin Patch\n*** Add File: ${path}\n${content.replace(/^(?=[^])/gm, '+')}`
export const wholePatch = (path, content) => `${patchOf(path, content).replace(/\n?$/, '\n')}*** End Patch\n`
export const scriptOf = (patch) => `text(await tools.apply_patch(${JSON.stringify(patch)}))`

export class Codex {
  lines = []
  total = 0
  info = null

  /** With `inScripts`, it is in code mode. */
  constructor(
    readonly id = nextId('codex-'),
    { now = T0, ordinal = 0, inScripts = false, ...meta } = {},
  ) {
    Object.assign(this, { now, ordinal, inScripts })
    this.add('session_meta', { id, timestamp: iso(now), cwd: '/srv/app', cli_version: '0.177.4', ...meta })
  }

  add(type, payload) {
    const ordinal = this.ordinal === null ? undefined : this.ordinal++
    this.lines.push({ timestamp: iso((this.now += 100)), ordinal, type, payload })
    return this
  }

  event = (type, more) => this.add('event_msg', { type, ...more })
  item = (type, more) => this.add('response_item', { type, ...more })
  user = (text) => this.item('message', { role: 'user', content: [{ type: 'input_text', text }] })
  text = (text, status = 'completed') => this.item('message', { status, role: 'assistant', content: [{ text }] })
  count = () => this.event('token_count', { info: this.info })
  end = (message, codex_error_info = 'other') =>
    this.event('task_complete', message && { error: { message, codex_error_info } })
  endCut = () => this.end('Incomplete response returned, reason: max_output_tokens')

  prompt(text = 'Do the task.', turn_id) {
    this.event('task_started', { turn_id, model_context_window: 200_000 }).user(
      '<environment_context>\n</environment_context>',
    )
    return this.add('turn_context', { model: 'synthetic-model', cwd: '/srv/app' }).user(text)
  }

  /** Only what the next `count` will say, as in a release with no usage records. */
  spend(output_tokens) {
    const last_token_usage = { input_tokens: 1000, output_tokens, total_tokens: 1000 + output_tokens }
    this.info = { total_token_usage: { total_tokens: (this.total += 1000 + output_tokens) }, last_token_usage }
    return this
  }

  usage = (output = 50) => this.spend(output).add('token_usage_record', { usage: this.info.last_token_usage })

  say({ text, calls = [], output, cut }) {
    if (text) this.text(text, cut && calls.length === 0 ? 'incomplete' : 'completed')
    const made = calls.map((call) => ({ ...call, call_id: nextId('c') }))
    for (const call of made) this.call(call, cut && call.cut ? 'incomplete' : 'completed')
    this.usage(output)
    for (const call of made) this.run(call)
    this.count()
    return cut ? this.endCut() : calls.length === 0 ? this.end() : this
  }

  call({ call_id, path, content, command: cmd, cut, raw }, status) {
    if (cmd) {
      const args = cut ? unclosed({ cmd }) : JSON.stringify({ cmd })
      return this.item('function_call', { status, call_id, name: 'exec_command', arguments: args })
    }
    const patch = raw ?? (cut ? patchOf : wholePatch)(path, content)
    const input = raw ?? (this.inScripts ? scriptOf(patch).slice(0, cut ? -3 : undefined) : patch)
    return this.item('custom_tool_call', { status, call_id, name: this.inScripts ? 'exec' : 'apply_patch', input })
  }

  run({ call_id, path, content, command, exit = 0, cut }) {
    const ran = `Chunk ID: 1\nProcess exited with code ${exit}\nOutput:\nProcess exited with code 7\n`
    if (command)
      return this.item('function_call_output', { call_id, output: cut ? 'failed to parse function arguments' : ran })
    const changes = { [`/srv/app/${path}`]: { type: 'add', content } }
    const item = { type: 'FileChange', id: this.inScripts ? 'inner' : call_id, changes, status: 'completed' }
    if (!cut) this.event('item_completed', { item })
    const ofScript = (cut ? ['Script failed\nOutput:\n', 'Script error:\nSyntaxError: x'] : ['Script completed\n']).map(
      (text) => ({ text }),
    )
    const ofPatch = cut ? 'apply_patch verification failed: invalid patch' : 'Exit code: 0\nOutput:\n'
    return this.item('custom_tool_call_output', { call_id, output: this.inScripts ? ofScript : ofPatch })
  }

  fork(id) {
    const { inScripts, ordinal, now } = this
    return new Codex(id, { now: now + LATER, ordinal, inScripts, forked_from_id: this.id, history_base: {} })
  }

  child(id) {
    const links = { forked_from_id: this.id, parent_thread_id: this.id, agent_path: '/root/child' }
    const own = { subagent_history_start_ordinal: this.lines.length + 1, inScripts: this.inScripts }
    const child = new Codex(id, { now: this.now + LATER, ...links, ...own })
    for (const { type, payload } of this.lines) child.add(type, payload)
    return child
  }

  save = (folder) => fileWith(jsonLines(this.lines), `${this.id}.jsonl`, folder)
}

export const OPENCODE_TABLES = `
  CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, version TEXT, time_created INTEGER);
  CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
  CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, time_created INTEGER, data TEXT);
  CREATE INDEX by_message ON part (message_id, id);`

export const tokensOf = (output = 50) => ({ input: 100, output, reasoning: 0, cache: { read: 900, write: 0 } })
export const toolPart = (tool, input, state = {}) => ({
  type: 'tool',
  tool,
  callID: nextId('c'),
  state: { status: 'completed', input, output: 'Done.', ...state },
})
export const invalidPart = (tool, raw, output = 'The arguments provided to the tool are invalid') =>
  toolPart('invalid', { tool, error: `JSON parsing failed: Text: ${raw}.\nError message: Unterminated` }, { output })

export class Opencode {
  messages = []

  constructor(
    readonly id = nextId('ses_'),
    { now = T0, parent = null } = {},
  ) {
    Object.assign(this, { now, parent, createdAt: now, title: parent ? 'Child (@general subagent)' : 'A title' })
  }

  add(data, parts) {
    const created = (this.now += 1000)
    const time = data.role === 'user' ? { created } : { created, completed: created + 500 }
    this.messages.push({ data: { time, ...data }, parts })
    return this
  }

  prompt(text = 'Do the task.') {
    return this.add({ role: 'user' }, [{ type: 'text', text: `"${text}"` }])
  }

  /** With no `finish`, the step has no end. */
  assistant(parts, finish, { tokens = tokensOf(), ...more } = {}) {
    const end = finish ? [{ type: 'step-finish', reason: finish, tokens }] : []
    const data = { role: 'assistant', modelID: 'synthetic-model', providerID: 'local', finish, ...more }
    return this.add(data, [{ type: 'step-start' }, ...parts, ...end])
  }

  say({ text, calls = [], output, cut }) {
    const parts = calls.map((call) => {
      const [tool, args] = [call.command ? 'bash' : 'write', argsOf(call, 'filePath')]
      const metadata = call.command && { exit: call.exit ?? 0 }
      return call.cut ? invalidPart(tool, unclosed(args)) : toolPart(tool, args, { metadata })
    })
    const prose = text ? [{ type: 'text', text, time: { end: this.now } }] : []
    const finish = cut ? 'length' : calls.length > 0 ? 'tool-calls' : 'stop'
    return this.assistant([...prose, ...parts], finish, { tokens: tokensOf(output) })
  }

  fork = (id) => Object.assign(new Opencode(id, { now: this.now + LATER }), { messages: [...this.messages] })
  child = (id) => new Opencode(id, { now: this.now + LATER, parent: this.id })

  /** Its rows replace those that it wrote before. */
  writeTo(database) {
    const put = (table, ...values) => database.run(`REPLACE INTO ${table} VALUES (${values.map(() => '?')})`, values)
    const numbered = (id, index) => `${id}.${String(index).padStart(4, '0')}`
    put('session', this.id, this.parent, '/srv/app', this.title, '1.19.5', this.createdAt)
    for (const [index, { data, parts }] of this.messages.entries()) {
      const [id, time] = [numbered(this.id, index), data.time.created]
      put('message', id, this.id, time, JSON.stringify(data))
      for (const [place, part] of parts.entries()) put('part', numbered(id, place), id, time, JSON.stringify(part))
    }
  }

  save(folder) {
    const file = join(folder, 'opencode.db')
    const isNew = !existsSync(file)
    const database = new sqlite.Database(file)
    database.exec(`PRAGMA synchronous = OFF; ${isNew ? OPENCODE_TABLES : ''}`)
    this.writeTo(database)
    database.close()
    return `${file}/${this.id}`
  }
}

/** By the harness's name, and then any mode. */
export const WRITERS = {
  dsh: (id) => new Dsh(id),
  'qwen-code': (id) => new Qwen(id),
  'claude-code': (id) => new Claude(id),
  pi: (id) => new Pi(id),
  opencode: (id) => new Opencode(id),
  codex: (id) => new Codex(id),
  'codex in code mode': (id) => new Codex(id, { inScripts: true }),
}

export const DONE = { text: 'Done.' }
export const cutAt = (...calls) => ({ calls, cut: true, output: 4096 })

export function folderOf(...logs) {
  const folder = scratch()
  for (const log of logs) log.save(folder)
  return folder
}

export const sessionOf = async (log) => (await census([folderOf(log)])).sessions[0]
