import { CAP, unclosed, type WorkStep } from '../work.js'
import { CWD, MODEL, TranscriptLog } from './log.js'

const NAMES = { read: 'Read', bash: 'Bash', edit: 'Edit', write: 'Write' }
const VERSION = '2.1.358'
const CACHED = { type: 'ephemeral' }

export class ClaudeLog extends TranscriptLog {
  private parentUuid: string | null = null
  private promptId = ''

  get path(): string {
    return `projects/-srv-project/${this.id}.jsonl`
  }

  prompt(content: string): void {
    const promptId = (this.promptId = this.uuid())
    this.record(
      { promptId, type: 'user', message: { role: 'user', content } },
      { permissionMode: 'acceptEdits', promptSource: 'sdk' },
    )
  }

  respond({ reasoning, text, calls, outputTokens }: WorkStep): void {
    const uses = calls.map(({ name, args }) => ({
      type: 'tool_use',
      id: this.hex('toolu_'),
      name: NAMES[name],
      input: args,
    }))
    const prose = text ? { type: 'text', text } : { type: 'thinking', thinking: reasoning, signature: this.hex('', 60) }
    this.assistant([prose, ...uses], outputTokens, text ? 'end_turn' : 'tool_use')
    for (const [index, { id, name, input }] of uses.entries()) {
      const { result, failed = false } = calls[index]!
      const started = { type: 'call-started', sessionId: this.id, timestamp: this.tick(), toolUseId: id, name, input }
      if (result === undefined) this.write({ ...started, promptUuid: this.promptId, lastRowUuid: this.parentUuid })
      const details =
        result === undefined
          ? { type: 'create', filePath: input.file_path, content: input.content ?? input.new_string }
          : { stdout: result, stderr: '', interrupted: false }
      this.result(id, result ?? 'Done.', failed, details)
    }
  }

  cut(file_path: string, content: string): void {
    const raw = unclosed({ file_path, content })
    const id = this.hex('toolu_')
    const input = { __unparsedToolInput: { raw: raw.slice(0, 2048), len: raw.length } }
    this.assistant([{ type: 'tool_use', id, name: NAMES.write, input }], CAP, 'max_tokens')
    this.result(id, '<tool_use_error>InputValidationError', true, 'InputValidationError')
    this.respond(this.work.answer())
  }

  private assistant(blocks: readonly object[], output: number, stopReason: string): void {
    const [id, requestId, requestRef] = [this.hex('msg_'), this.hex('req_'), this.uuid()]
    this.request(requestRef)
    const usage = {
      input_tokens: 700,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: this.nextPrompt(),
      output_tokens: output,
      output_tokens_details: { thinking_tokens: 0 },
      server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
      service_tier: 'standard',
      cache_creation: { ephemeral_1h_input_tokens: 0, ephemeral_5m_input_tokens: 0 },
      inference_geo: '',
      iterations: [],
      speed: 'standard',
      fallback_credit: null,
    }
    for (const [apiBlockIndex, block] of blocks.entries()) {
      const message = {
        id,
        type: 'message',
        role: 'assistant',
        model: MODEL,
        content: [block],
        stop_reason: stopReason,
        stop_sequence: null,
        usage,
        stop_details: null,
      }
      const request = { apiBlockIndex, requestId, requestRef, requestedModel: MODEL, promptCacheRequested: '5m' }
      this.record({ message, ...request, type: 'assistant' }, { effort: 'high', perTurnEffort: null, madeBy: 'model' })
    }
  }

  private request(id: string): void {
    const digest = (): string => this.hex('', 64)
    this.write({
      type: 'api-request',
      sessionId: this.id,
      id,
      timestamp: this.tick(),
      version: VERSION,
      querySource: 'sdk',
      shapeHash: digest(),
      params: {
        model: MODEL,
        betas: Array.from({ length: 7 }, (_, beta) => `synthetic-beta-2026-01-0${beta}`),
        max_tokens: CAP,
        thinking: { type: 'adaptive', display: 'omitted' },
        context_management: { edits: [{ type: 'clear_thinking_20251015', keep: 'all' }] },
        output_config: { effort: 'high' },
      },
      thread: { type: 'none' },
      echoWireToolInputs: false,
      base: this.uuid(),
      keep: 2,
      tail: [digest(), digest()],
      cacheControl: [0, 1, 2].map((place) => ({ path: ['system', place], value: CACHED })),
      requestDigest: digest(),
    })
  }

  private result(id: string, content: string, failed: boolean, toolUseResult: unknown): void {
    const message = { role: 'user', content: [{ tool_use_id: id, type: 'tool_result', content, is_error: failed }] }
    const permissionDecision = { decision: 'accept', source: 'config', reasonType: 'rule', ruleSource: 'cliArg' }
    this.record(
      { promptId: this.promptId, type: 'user', message },
      { toolUseResult, sourceToolAssistantUUID: this.parentUuid, toolResultScreened: false, permissionDecision },
    )
  }

  private record(before: object, after: object): void {
    const { parentUuid, id: sessionId } = this
    const place = { uuid: (this.parentUuid = this.uuid()), timestamp: this.tick() }
    const origin = {
      userType: 'external',
      entrypoint: 'sdk-cli',
      cwd: CWD,
      sessionId,
      version: VERSION,
      gitBranch: 'HEAD',
    }
    this.write({ parentUuid, isSidechain: false, ...before, ...place, ...after, ...origin })
  }
}
