import { CAP, type WorkCall, type WorkStep } from '../work.js'
import { CWD, MODEL, TranscriptLog } from './log.js'

const NAMES = { read: 'read_file', bash: 'run_shell_command', edit: 'edit', write: 'write_file' }

export class QwenLog extends TranscriptLog {
  private parentUuid: string | null = null
  private responseId = ''

  get path(): string {
    return `projects/-srv-project/chats/${this.id}.jsonl`
  }

  prompt(text: string): void {
    this.record('user', 'real_user', { message: { role: 'user', parts: [{ text }] } })
  }

  respond({ reasoning, text, calls, outputTokens }: WorkStep): void {
    const ids = this.assistant(text ? { text } : { text: reasoning, thought: true }, calls, outputTokens, text)
    for (const [index, { name, args, result = 'Done.', failed }] of calls.entries())
      if (failed) this.failure(ids[index]!, NAMES[name], args, 'file_not_found', 'error')
      else this.success(ids[index]!, NAMES[name], args, result)
  }

  cut(): void {
    const [id] = this.assistant({ text: 'The whole file.', thought: true }, [{ name: 'write', args: {} }], CAP)
    this.failure(id!, NAMES.write, {}, 'output_truncated', 'not_started')
    this.respond(this.work.answer())
  }

  private assistant(prose: object, calls: readonly WorkCall[], output: number, text?: string): string[] {
    const prompt = this.nextPrompt()
    const named = calls.map(({ name, args }) => ({ id: this.hex('call_'), name: NAMES[name], args }))
    this.event('api_response', {
      response_id: (this.responseId = this.hex('chatcmpl-')),
      model: MODEL,
      status_code: 200,
      duration_ms: 4,
      input_token_count: prompt,
      output_token_count: output,
      cached_content_token_count: 0,
      thoughts_token_count: 0,
      total_token_count: prompt + output,
      response_text: text,
      prompt_id: `${this.id}########0`,
      auth_type: 'openai',
      ttft_ms: 2,
    })
    this.record('assistant', 'assistant_output', {
      model: MODEL,
      message: { role: 'model', parts: [prose, ...named.map((functionCall) => ({ functionCall }))] },
      usageMetadata: {
        promptTokenCount: prompt,
        candidatesTokenCount: output,
        thoughtsTokenCount: 0,
        totalTokenCount: prompt + output,
        cachedContentTokenCount: 0,
      },
      contextWindowSize: 1_000_000,
    })
    return named.map(({ id }) => id)
  }

  private success(id: string, name: string, args: Record<string, string>, output: string): void {
    const newContent = args.content ?? args.new_string
    const resultDisplay = newContent
      ? {
          fileDiff: newContent,
          fileName: args.file_path,
          filePath: args.file_path,
          originalContent: args.old_string ?? '',
          newContent,
        }
      : output.slice(0, 200)
    this.ran(id, name, args, { status: 'success', execution_status: 'success', success: true, decision: 'auto_accept' })
    this.result(id, name, { output }, { status: 'success', resultDisplay, executionStatus: 'success' })
  }

  private failure(id: string, name: string, args: object, errorType: string, executionStatus: string): void {
    const error = 'The call failed.'
    this.ran(id, name, args, {
      status: 'error',
      execution_status: executionStatus,
      success: false,
      error,
      error_type: errorType,
    })
    this.result(id, name, { error }, { status: 'error', resultDisplay: error, error: {}, errorType, executionStatus })
  }

  private ran(id: string, name: string, args: object, outcome: object): void {
    this.event('tool_call', {
      call_id: id,
      function_name: name,
      function_args: args,
      duration_ms: 24,
      ...outcome,
      prompt_id: `${this.id}########0`,
      response_id: this.responseId,
      tool_type: 'native',
      content_length: 69,
    })
  }

  private result(id: string, name: string, response: object, outcome: object): void {
    const message = { role: 'user', parts: [{ functionResponse: { id, name, response } }] }
    this.record('tool_result', 'tool_result', { message, toolCallResult: { callId: id, ...outcome } })
  }

  private event(name: string, fields: object): void {
    const uiEvent = { 'event.name': `qwen-code.${name}`, 'event.timestamp': this.tick(), ...fields }
    this.record('system', 'system', { subtype: 'ui_telemetry', systemPayload: { uiEvent } })
  }

  private record(type: string, provenance: string, rest: object): void {
    const { parentUuid, id: sessionId } = this
    const uuid = (this.parentUuid = this.uuid())
    this.write({
      uuid,
      parentUuid,
      sessionId,
      timestamp: this.tick(),
      type,
      provenance,
      cwd: CWD,
      version: '0.24.4',
      ...rest,
    })
  }
}
