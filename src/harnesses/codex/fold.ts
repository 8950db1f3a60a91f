// Turns a rollout's own records into a timeline.
import { each, isText, read, readText, type Fields } from '../../logs/skim.js'
import { asArray, asNumber, asObject, asString, isObject, type JsonObject } from '../../session/json.js'
import type { TranscriptAttempt } from '../transcript/attempt.js'
import { textOf } from '../transcript/skimmed.js'
import type { Timeline } from '../transcript/timeline.js'
import { commandRun, fileRuns, outcomeOf, resultOf } from './calls.js'
import { Requests } from './requests.js'

/** Of every kind of record together. */
export const PAYLOAD_FIELDS: Fields = {
  type: 'word',
  role: 'word',
  status: 'word',
  name: 'word',
  model: 'word',
  cwd: 'word',
  call_id: 'value',
  model_context_window: 'value',
  output: { text: 'later' },
  usage: { input_tokens: 'value', output_tokens: 'value', reasoning_output_tokens: 'value' },
  item: {
    type: 'word',
    status: 'word',
    exit_code: 'value',
    ...each('later', 'id changes command agent_thread_id agent_path'),
  },
  ...each(
    'later',
    `id turn_id content summary arguments input action info error codex_error_info message last_agent_message author
    success changes internal_chat_message_metadata_passthrough`,
  ),
}

const CALLS = new Set<unknown>(['function_call', 'custom_tool_call', 'local_shell_call', 'tool_search_call'])
const OUTPUTS = new Set<unknown>(['function_call_output', 'custom_tool_call_output', 'tool_search_output'])
/** Earlier releases do not say which `user` messages are their own. */
const HARNESS_WORDS =
  /^\s*(?:<(?:environment_context|user_instructions|turn_aborted|user_shell_command|skill|goal_context)\b|# AGENTS\.md instructions|Warning: apply_patch)/
const NOTIFICATION = /^\s*<subagent_notification>[^]{0,200}?"([\da-f-]{36})"/
const CHILD_WAS_CUT = /(?:Agent errored: |"errored": ?").{0,120}reason: (max_output_tokens)/

/** What one agent sends another follows the envelope. It is ciphertext, with no spaces, only if the provider made it so. */
function payloadOf({ type, content }: JsonObject): string {
  if (type !== 'agent_message') return ''
  const sealed = asArray(read(content)).flatMap((block) => asString(asObject(block).encrypted_content) ?? [])
  return sealed.map((text) => (/\s|\P{ASCII}/u.test(text) ? text : '[encrypted in the log]')).join('\n')
}

export class CodexFold {
  readonly requests: Requests
  private hasPrompt = false
  /** Some releases give it in an event of its own, before the turn's end. */
  private error: JsonObject | null = null
  /** Each child's id, by its path among the agents. */
  private readonly children = new Map<unknown, string>()

  constructor(
    private readonly timeline: Timeline,
    hasUsageRecords: boolean,
  ) {
    this.requests = new Requests(timeline, hasUsageRecords)
  }

  take(type: unknown, payload: JsonObject, line: number, time: number | null): void {
    if (type === 'response_item') this.item(payload, line, time)
    else if (type === 'event_msg') this.event(payload, line, time)
    else if (type === 'token_usage_record') this.requests.usage(payload, line, time)
    else if (type === 'turn_context') {
      this.inherit(type, payload)
      this.requests.close()
    } else if (type === 'compacted') {
      this.requests.compacted(readText(payload.message))
      this.timeline.compaction(line, time)
    }
  }

  /** What a copied record leaves in force. */
  inherit(type: unknown, { type: event, model, cwd, info }: JsonObject): void {
    if (event === 'token_count') this.requests.latestCount = info
    if (type !== 'turn_context') return
    this.requests.model = asString(model) ?? this.requests.model
    this.timeline.cwd = asString(cwd) ?? this.timeline.cwd
  }

  private item(item: JsonObject, line: number, time: number | null): void {
    const { type, role } = item
    if (type === 'reasoning' || role === 'assistant' || CALLS.has(type)) this.requests.item(item, line, time)
    else if (OUTPUTS.has(type)) {
      const result = resultOf(item.output, line)
      const { call } = this.timeline.result(asString(item.call_id), result) ?? {}
      if (call && result.outcome === 'unknown') result.outcome = outcomeOf(call, item.output)
      this.requests.askedAt = time
    } else if (role === 'user' || type === 'agent_message') this.message(item, line, time)
  }

  private message(item: JsonObject, line: number, time: number | null): void {
    const { timeline, requests } = this
    const text = textOf(item.content) + payloadOf(item)
    const childId = this.children.get(read(item.author)) ?? NOTIFICATION.exec(text)?.[1]
    if (childId === undefined && (HARNESS_WORDS.test(text) || isHarnessOwn(item))) return
    requests.interrupt()
    requests.askedAt = time
    if (childId !== undefined) return this.report(childId, text, line, time)
    if (this.hasPrompt && requests.hasTurnEvents) timeline.input(text, { source: 'user', line, time })
    else timeline.prompt(text, line, time)
    this.hasPrompt = true
  }

  private report(childId: string, text: string, line: number, time: number | null): void {
    const said = CHILD_WAS_CUT.exec(text)?.[1]
    const hasSettled = !/^Message Type: (?!FINAL_ANSWER)/.test(text)
    this.timeline.tell((sink) => {
      if (hasSettled) sink.settlement?.({ childId, text, line, time })
      if (hasSettled && said) sink.limitNotice?.({ childId, label: null, calledAt: null, said, line, time })
    })
    this.timeline.input(text, { source: hasSettled ? 'subagent-settled' : 'agent-message', line, time })
  }

  private event(event: JsonObject, line: number, time: number | null): void {
    const { requests } = this
    switch (event.type) {
      case 'token_count':
        return requests.count(event.info, line, time)
      case 'item_completed':
        return this.completed(asObject(event.item), line, time)
      case 'patch_apply_end':
        return this.changed(event.call_id, event.changes, read(event.success) === true, line, time)
      case 'task_started':
      case 'turn_started':
        requests.abandon()
        this.timeline.endTurn('interrupted')
        requests.contextWindow = asNumber(event.model_context_window) || requests.contextWindow
        requests.hasTurnEvents = true
        requests.askedAt = time
        this.hasPrompt = false
        this.error = null
        return
      case 'error':
        this.error = { message: read(event.message), codex_error_info: read(event.codex_error_info) }
        return
      case 'turn_aborted':
        return this.endTurn(requests.cancel(line, time), line, time)
      case 'task_complete':
      case 'turn_complete': {
        const error = read(event.error) ?? this.error
        const hasAnswer = isText(event.last_agent_message)
        return this.endTurn(
          isObject(error) ? requests.fail(error, line, time) : requests.complete(hasAnswer),
          line,
          time,
        )
      }
    }
  }

  private endTurn(ending: string, line: number, time: number | null): void {
    this.timeline.endTurn(ending, { line, endedAt: time })
    this.hasPrompt = false
  }

  private completed(item: JsonObject, line: number, time: number | null): void {
    const { timeline } = this
    const { cwd } = timeline
    if (item.type === 'FileChange') this.changed(item.id, item.changes, item.status === 'completed', line, time)
    else if (item.type === 'CommandExecution' && timeline.last?.calls.some(isScript))
      timeline.last.innerRuns.push(() => [commandRun(item, { callId: readText(item.id), line, time, cwd })])
    else if (item.type === 'SubAgentActivity') {
      const [id, path] = [asString(read(item.agent_thread_id)), asString(read(item.agent_path))]
      if (id === null) return
      this.children.set(path, id)
      timeline.child(id, labelOf(path))
    }
  }

  /** A patch that is a call of its own is known from that call. */
  private changed(id: unknown, changes: unknown, succeeded: boolean, line: number, time: number | null): void {
    const { last, cwd } = this.timeline
    if (!last || onlyPatches(last)) return
    const callId = readText(id)
    if (last.calls.some((call) => call.id === callId && !isScript(call))) return
    last.innerRuns.push(() => fileRuns(changes, succeeded, { callId, line, time, cwd }))
  }
}

const isScript = ({ name }: { name: string }): boolean => name === 'exec' || name === 'wait'

const onlyPatches = ({ calls }: TranscriptAttempt): boolean => calls.every(({ name }) => name === 'apply_patch')

export const labelOf = (agentPath: string | null): string | null => agentPath?.replace(/^.*\//, '') || null

function isHarnessOwn(item: JsonObject): boolean {
  const { content_item_metadata: parts } = asObject(read(item.internal_chat_message_metadata_passthrough))
  return (
    Array.isArray(parts) &&
    parts.length > 0 &&
    parts.every((part) => asObject(asObject(part).provenance).type === 'harness')
  )
}
