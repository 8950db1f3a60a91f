// Gives a built session's lines the fields, and their order, that DSH's own logs have. A test holds these forms
// against real recordings.

/** The adapter that a session's requests went through. */
export type Adapter = 'chat' | 'messages' | 'pi-ai'

// oxlint-disable-next-line typescript/no-explicit-any
type Json = Record<string, any>

export class RealForm {
  private readonly calls = new Map<string, { seq: number; name: string; args: Json }>()

  constructor(
    private readonly version: number,
    private readonly adapter: Adapter,
    private readonly uuid: () => string,
  ) {}

  batch(lines: string): string {
    return lines.replace(/^\{"type":"(?:tool\/|assistant\/message).*/gm, (line) =>
      JSON.stringify(this.event(JSON.parse(line))),
    )
  }

  private event(event: Json): Json {
    const { type, seq, data } = event
    if (type === 'tool/call') this.calls.set(data.callId, { seq, name: data.name, args: JSON.parse(data.arguments) })
    if (type === 'assistant/message' && this.version >= 2) this.message(data)
    return type === 'tool/result' ? this.result(event) : event
  }

  private result({ surfaceOp, ...event }: Json): Json {
    const { message } = event.data
    const { seq, name, args } = this.calls.get(message.source.callId)!
    const body = this.version >= 4 ? message : message.content[0]
    const { file_path: path, old_string: oldText, new_string: newText } = args
    const [block] = body.content
    if (body.isError) event.data.error = { name: 'FsError', code: 'FS_NOT_FOUND' }
    else if (name === 'write') event.data.meta = { ...(this.version >= 4 && { operation: 'create', path }), diffs: [] }
    else if (name === 'edit')
      event.data.meta = { ...(this.version >= 4 && { path }), diffs: [{ path, oldText, newText }] }
    else if (name === 'read') {
      const lines = (block.text as string).split('\n').map((text, index) => ({ number: index + 1, text }))
      const numbered = lines.map(({ number, text }) => `${number}: ${text}`).join('\n')
      block.text = `<path>${path}</path>\n<type>file</type>\n<content>\n${numbered}\n</content>`
      event.data.meta = { path, offset: 1, lines, totalLines: lines.length, lang: 'ts' }
    }
    return { ...event, sourceEventSeqs: [seq], surfaceOp }
  }

  private message(data: Json): void {
    const [usage, finish] = data.stream.slice(-2).map((record: Json) => record.chunk)
    data.usage = usage.usage = this.usage(data.usage)
    if (this.adapter === 'chat') return
    const { source, content } = data.message
    const isPi = this.adapter === 'pi-ai'
    const route = { api: 'openai-completions', provider: source.provider, model: source.model }
    const response = isPi
      ? { kind: 'pi-ai', version: 2, ...route, responseId: this.uuid(), stopReason: finish.reason.kind }
      : { kind: 'deepseek-messages', version: 1, model: source.model }
    const signed = isPi ? { thinkingSignature: 'reasoning_content' } : { signature: this.uuid() }
    const blocks = content.map(({ type }: Json) => ({ type, ...(type === 'reasoning' && signed) }))
    source.replayState = finish.replayState = { response, blocks }
    if (!isPi) data.stream = closedInTurn(data.stream)
  }

  private usage({ inputTokens, outputTokens, cacheReadTokens, reasoningTokens }: Json): Json {
    const totalTokens = inputTokens + outputTokens + cacheReadTokens
    const rest = {
      chat: { totalTokens, cacheReadTokens, reasoningTokens },
      messages: { cacheReadTokens, cacheWriteTokens: 0, totalTokens },
      'pi-ai': { totalTokens, cacheReadTokens: cacheReadTokens || undefined },
    }
    return { inputTokens, outputTokens, ...rest[this.adapter] }
  }
}

/** Each block closes before the next opens, and a call's name comes in an empty delta of its own. */
function closedInTurn(stream: Json[]): Json[] {
  const ends = stream.filter(({ chunk }) => chunk?.type === 'block-end')
  return stream.flatMap((record) => {
    if (record.chunk) return ends.includes(record) ? [] : [record]
    const { name, ...nameless } = record
    const time = record.dt.reduce((sum: number, gap: number) => sum + gap, record.time0)
    return [...(name ? [{ ...record, dt: [], args: [''] }] : []), nameless, { ...ends[record.index], time }]
  })
}
