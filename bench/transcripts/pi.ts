import { CAP, unclosed, type WorkCall, type WorkStep } from '../work.js'
import { CWD, MODEL, TranscriptLog } from './log.js'

function argumentsOf({
  args: { file_path: path, old_string: oldText, new_string: newText, ...rest },
}: WorkCall): object {
  return { path, ...(oldText && { edits: [{ oldText, newText }] }), ...rest }
}

export class PiLog extends TranscriptLog {
  private parentId: string | null = null

  get path(): string {
    return `sessions/--srv-project--/2026-09-01T00-00-00-000Z_${this.id}.jsonl`
  }

  prompt(text: string): void {
    if (!this.text) this.write({ type: 'session', version: 3, id: this.id, timestamp: this.tick(), cwd: CWD })
    this.message({ role: 'user', content: [{ type: 'text', text }], timestamp: this.now })
  }

  respond({ reasoning, text, calls, outputTokens }: WorkStep): void {
    const blocks = calls.map((call) => ({
      type: 'toolCall',
      id: this.hex('call_'),
      name: call.name,
      arguments: argumentsOf(call),
    }))
    const prose = text
      ? { type: 'text', text }
      : { type: 'thinking', thinking: reasoning, thinkingSignature: 'reasoning_content' }
    this.assistant(
      [prose, ...blocks],
      outputTokens,
      ...((text ? ['stop', 'stop'] : ['toolUse', 'tool_calls']) as [string, string]),
    )
    for (const [index, { id, name }] of blocks.entries()) {
      const { result = 'Done.', failed = false, args } = calls[index]!
      const diff = `-${args.old_string}\n+${args.new_string}`
      const details = name === 'edit' ? { diff, patch: diff, firstChangedLine: 1 } : undefined
      this.result(id, name, result, { details, isError: failed, durationMs: 14 })
    }
  }

  cut(path: string, content: string): void {
    const argumentsError = `Unterminated string in JSON\nReceived arguments:\n${unclosed({ path, content })}`
    const id = this.hex('call_')
    this.assistant([{ type: 'toolCall', id, name: 'write', arguments: {}, argumentsError }], CAP, 'length', 'length')
    this.result(id, 'write', 'Tool call "write" was not executed.', { details: {}, isError: true })
    this.respond(this.work.answer())
  }

  private assistant(content: object[], output: number, stopReason: string, rawStopReason: string): void {
    const cacheRead = this.nextPrompt()
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0, totalFromProvider: false }
    const totalTokens = 700 + output + cacheRead
    this.message({
      role: 'assistant',
      content,
      api: 'openai-completions',
      provider: 'local',
      model: MODEL,
      usage: { input: 700, output, cacheRead, cacheWrite: 0, reasoning: 0, totalTokens, cost },
      stopReason,
      timestamp: this.now,
      responseId: this.hex('chatcmpl-'),
      rawStopReason,
      durationMs: output * 15,
      thinkingLevel: 'off',
    })
  }

  private result(toolCallId: string, toolName: string, text: string, rest: object): void {
    this.message({
      role: 'toolResult',
      toolCallId,
      toolName,
      content: [{ type: 'text', text }],
      ...rest,
      timestamp: this.now,
    })
  }

  private message(message: object): void {
    const { parentId } = this
    this.write({ type: 'message', id: (this.parentId = this.hex('', 8)), parentId, timestamp: this.tick(), message })
  }
}
