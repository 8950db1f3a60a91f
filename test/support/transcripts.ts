// Builds synthetic logs in the formats of qwen-code and Claude Code.
import { T0 } from './helpers.js'

let records = 0

class Transcript {
  lines = []
  now = T0

  constructor(readonly envelope) {}

  add(record) {
    const place = { uuid: `record-${++records}`, parentUuid: this.lines.at(-1)?.uuid ?? null }
    const timestamp = new Date((this.now += 1000)).toISOString()
    this.lines.push({ ...place, cwd: '/srv/app', timestamp, ...this.envelope, ...record })
    return this
  }

  get text() {
    return this.lines.map((line) => `${JSON.stringify(line)}\n`).join('')
  }
}

class Qwen extends Transcript {
  prompt(text = 'Do the task.') {
    return this.add({ type: 'user', message: { role: 'user', parts: [{ text }] } })
  }

  event(name, fields) {
    const uiEvent = {
      'event.name': `qwen-code.${name}`,
      model: 'synthetic-model',
      duration_ms: 900,
      prompt_id: 'q########0',
    }
    return this.add({ type: 'system', subtype: 'ui_telemetry', systemPayload: { uiEvent: { ...uiEvent, ...fields } } })
  }

  /** Each part is text, or a call as `[id, name, args]`. */
  say(prompt, output, ...parts) {
    if (output !== null && !this.envelope.isSidechain)
      this.event('api_response', { input_token_count: prompt, output_token_count: output })
    const partOf = (part) =>
      typeof part === 'string' ? { text: part } : { functionCall: { id: part[0], name: part[1], args: part[2] } }
    const usageMetadata = output === null ? undefined : { promptTokenCount: prompt, candidatesTokenCount: output }
    return this.add({ type: 'assistant', message: { role: 'model', parts: parts.map(partOf) }, usageMetadata })
  }

  result(id, response = { output: 'ok' }, toolCallResult = {}) {
    return this.add({
      type: 'tool_result',
      message: { parts: [{ functionResponse: { id, response } }] },
      toolCallResult,
    })
  }
}

class Claude extends Transcript {
  prompt(content = 'Do the task.', more = {}) {
    return this.add({ type: 'user', message: { role: 'user', content }, ...more })
  }

  request(max_tokens) {
    this.lines.push({ type: 'api-request', id: `request-${++records}`, params: { max_tokens } })
    return this
  }

  /** A line for each block: text, a call as `[id, name, input]`, or a block as it is. `output` may differ by line. */
  say(stop_reason, output, ...blocks) {
    const id = `msg_${++records}`
    for (const [index, one] of blocks.entries()) {
      const call = Array.isArray(one) && { type: 'tool_use', id: one[0], name: one[1], input: one[2] }
      const block = typeof one === 'string' ? { type: 'text', text: one } : call || one
      const usage = { input_tokens: 10, cache_read_input_tokens: 990, output_tokens: output[index] ?? output }
      this.add({ type: 'assistant', message: { id, model: 'synthetic-model', content: [block], stop_reason, usage } })
    }
    return this
  }

  result(tool_use_id, content = 'ok', is_error = false) {
    return this.prompt([{ type: 'tool_result', tool_use_id, content, is_error }])
  }

  error(text, more = {}) {
    const message = {
      model: '<synthetic>',
      content: [{ type: 'text', text }],
      usage: { input_tokens: 0, output_tokens: 0 },
    }
    return this.add({ type: 'assistant', isApiErrorMessage: true, message, ...more })
  }
}

export const qwen = (envelope = {}) => new Qwen({ sessionId: 'q-1', version: '0.24.4', ...envelope })
export const claude = (envelope = {}) => new Claude({ sessionId: 'c-1', version: '2.1.0', ...envelope })
