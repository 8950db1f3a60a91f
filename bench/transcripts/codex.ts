import { CAP, type WorkCall, type WorkStep } from '../work.js'
import { CWD, MODEL, TranscriptLog } from './log.js'

const WINDOW = 258_400
const added = (text: string = ''): string => `+${text.replaceAll('\n', '\n+')}`
const patchStart = (path: string = '', content: string = ''): string =>
  `*** Begin Patch\n*** Add File: ${path}\n${added(content)}`

const usageOf = (input: number, output: number): object => ({
  input_tokens: input,
  cached_input_tokens: 0,
  cache_write_input_tokens: 0,
  output_tokens: output,
  reasoning_output_tokens: 0,
  total_tokens: input + output,
})

export class CodexLog extends TranscriptLog {
  private ordinal = 0
  private turnId = ''
  private readonly total = { input: 0, output: 0 }

  get path(): string {
    return `sessions/2026/09/01/rollout-2026-09-01T00-00-00-${this.id}.jsonl`
  }

  prompt(text: string): void {
    const { id, work } = this
    if (!this.text)
      this.record('session_meta', {
        session_id: id,
        id,
        timestamp: this.tick(),
        cwd: CWD,
        originator: 'codex_exec',
        cli_version: '0.177.4',
        source: 'exec',
        model_provider: 'local',
        base_instructions: { text: work.text(20_000, 20_000) },
      })
    const turn = { turn_id: (this.turnId = this.uuid()), root_turn_id: this.turnId }
    this.record('event_msg', { type: 'task_started', ...turn, model_context_window: WINDOW })
    this.record('turn_context', { ...turn, cwd: CWD, approval_policy: 'never', model: MODEL })
    this.item({ type: 'message', id: this.hex('msg_'), role: 'user', content: [{ type: 'input_text', text }] })
    this.completed({ type: 'UserMessage', id: this.uuid(), content: [{ type: 'text', text, text_elements: [] }] })
  }

  respond({ reasoning = '', text, calls, outputTokens }: WorkStep): void {
    const id = this.hex(text ? 'msg_' : 'rs_')
    if (text) {
      this.completed({ type: 'AgentMessage', id, content: [{ type: 'Text', text }] })
      this.item({
        type: 'message',
        status: 'completed',
        id,
        role: 'assistant',
        content: [{ type: 'output_text', text, annotations: [] }],
      })
    } else {
      this.completed({ type: 'Reasoning', id, summary_text: [], raw_content: [] })
      this.item({
        type: 'reasoning',
        id,
        summary: [],
        content: null,
        encrypted_content: Buffer.from(reasoning).toString('base64'),
      })
    }
    this.finish(
      outputTokens,
      calls.map((call) => (call.name === 'write' || call.name === 'edit' ? this.patch(call) : this.command(call))),
    )
    if (text) this.endTurn({ last_agent_message: text })
  }

  cut(path: string, content: string): void {
    const callId = this.patchCall('incomplete', patchStart(path, content))
    this.finish(CAP, [(): void => this.output('custom_tool_call_output', callId, 'apply_patch verification failed')])
    const error = { message: 'Incomplete response returned, reason: max_output_tokens', codex_error_info: 'other' }
    this.endTurn({ last_agent_message: null, error })
  }

  /** Each of these logs a call, and gives what logs its run. */
  private patch({ args }: WorkCall): () => void {
    const content = args.content ?? args.new_string
    const id = this.patchCall('completed', `${patchStart(args.file_path, content)}\n*** End Patch\n`)
    return () => {
      const changes = { [`${CWD}/${args.file_path}`]: { type: 'add', content } }
      this.completed({ type: 'FileChange', id, changes, status: 'completed', stdout: 'Success.', stderr: '' })
      this.output('custom_tool_call_output', id, 'Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.')
    }
  }

  private command({ args, result = '', failed }: WorkCall): () => void {
    const [cmd, id, code] = [args.command ?? `cat ${args.file_path}`, this.hex('call_'), failed ? 1 : 0]
    this.item({
      type: 'function_call',
      status: 'completed',
      id: this.hex('fc_'),
      name: 'exec_command',
      arguments: JSON.stringify({ login: false, cmd }),
      call_id: id,
    })
    return () => {
      this.completed({
        type: 'CommandExecution',
        id,
        process_id: '57350',
        command: ['/usr/bin/bash', '-c', cmd],
        cwd: `file://${CWD}`,
        parsed_cmd: [{ type: 'unknown', cmd }],
        source: 'unified_exec_startup',
        status: failed ? 'failed' : 'completed',
        aggregated_output: result,
        exit_code: code,
        duration: { secs: 0, nanos: 5558 },
      })
      this.output(
        'function_call_output',
        id,
        `Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code ${code}\nOutput:\n${result}`,
      )
    }
  }

  private patchCall(status: string, input: string): string {
    const id = this.hex('call_')
    this.item({ type: 'custom_tool_call', id: this.hex('ctc_'), status, call_id: id, name: 'apply_patch', input })
    return id
  }

  private output(type: string, callId: string, output: string): void {
    this.item({ type, id: this.uuid(), call_id: callId, output })
  }

  private finish(output: number, runs: readonly (() => void)[]): void {
    const { id, turnId, total } = this
    const usage = usageOf(this.nextPrompt(), output)
    const all = usageOf((total.input += this.promptTokens), (total.output += output))
    const ids = { thread_id: id, turn_id: turnId, session_id: id, root_turn_id: turnId, response_id: this.hex('resp_') }
    this.record('token_usage_record', { ...ids, model: MODEL, usage, turn_token_usage: all, thread_token_usage: all })
    for (const run of runs) run()
    const unset =
      'limit_name primary secondary credits individual_limit spend_control_reached plan_type rate_limit_reached_type'
    this.record('event_msg', {
      type: 'token_count',
      info: {
        total_token_usage: all,
        last_token_usage: usage,
        last_usage_includes_reasoning: false,
        model_context_window: WINDOW,
      },
      rate_limits: { limit_id: 'codex', ...Object.fromEntries(unset.split(' ').map((key) => [key, null])) },
    })
  }

  private endTurn(ending: object): void {
    this.record('event_msg', { type: 'task_complete', root_turn_id: this.turnId, turn_id: this.turnId, ...ending })
  }

  private completed(item: object): void {
    const times = { started_at_ms: this.now, completed_at_ms: this.now }
    this.record('event_msg', { type: 'item_completed', thread_id: this.id, turn_id: this.turnId, item, ...times })
  }

  private item(item: object): void {
    const metadata = { history_sequence: this.ordinal, sampled_through_sequence: this.ordinal, client_authored: false }
    this.record(
      'response_item',
      { ...item, internal_chat_message_metadata_passthrough: { turn_id: this.turnId } },
      metadata,
    )
  }

  private record(type: string, payload: object, metadata?: object): void {
    this.write({ timestamp: this.tick(), ordinal: this.ordinal++, type, payload, metadata })
  }
}
