// A model server on the loopback address. It knows the protocols, and leaves what to say to its caller.
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { DRILL_MODEL } from '../../../harnesses/harness.js'
import { asObject, parseObject, type JsonObject } from '../../../session/json.js'
import { codecFor, type OfferedTool, type WireMessage } from '../../../wire/index.js'
import type { ScenarioResult } from '../report.js'
import { play, type Answer } from './play.js'
import { isDeepSeek, objectionTo, sealOf } from './strict.js'

const PROMPT_CHARS_PER_TOKEN = 4
const PROTOCOLS = { chat: 'openai', messages: 'anthropic', responses: 'responses' } as const

/** What the scripted model reads of a request. */
export interface Prompt {
  maxTokens: number | null
  tools: OfferedTool[]
  messages: WireMessage[]
  /** It has not switched reasoning off. */
  takesReasoning: boolean
}

export interface Arrival extends Prompt {
  protocol: ScenarioResult['protocol']
  streamed: boolean
  userAgent: string | null
}

export interface ServerOptions {
  port?: number
  /** Null leaves the request unanswered: an error would enter the harness's log as a provider's. */
  answer(request: Arrival): Answer | null
  /** A request that got status 400, as it would from a real provider. */
  onRejected?(objection: string): void
  /** A request that no protocol here can take, as its method and path. */
  onStranger?(line: string): void
  onError(error: unknown): void
}

export interface ModelServer {
  url: string
  close(): Promise<void>
}

export async function listen(options: ServerOptions): Promise<ModelServer> {
  const provider = new Provider(options)
  const server = createServer((request, response) => {
    const hangUp = new AbortController()
    response.once('close', () => hangUp.abort())
    provider.route(request, response, hangUp.signal).catch((error: unknown) => {
      if (!hangUp.signal.aborted && !request.errored) options.onError(error)
      response.destroy()
    })
  })
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}

class Provider {
  private responses = 0
  private readonly reasoned = new Set<unknown>()

  constructor(private readonly options: ServerOptions) {}

  async route(incoming: IncomingMessage, response: ServerResponse, hungUp: AbortSignal): Promise<void> {
    const { options } = this
    const send = (status: number, body: JsonObject): void =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    const refuse = (status: number, message: string): void =>
      send(status, { type: 'error', error: { type: 'invalid_request_error', message } })
    const path = (incoming.url ?? '').replace(/\/?(?:\?.*)?$/, '')
    const raw = await text(incoming)
    const promptTokens = Math.ceil(raw.length / PROMPT_CHARS_PER_TOKEN)
    if (path.endsWith('/models'))
      return send(200, { object: 'list', data: [{ id: DRILL_MODEL, object: 'model', type: 'model' }], has_more: false })
    if (path.endsWith('/messages/count_tokens')) return send(200, { input_tokens: promptTokens })

    const [codec, body] = [codecFor(path), parseObject(raw) ?? {}]
    const request = codec?.readRequest(body)
    if (!codec || !request?.history) {
      options.onStranger?.(`${incoming.method} ${path || '/'}`)
      return codec
        ? refuse(400, 'The body must be a JSON object that holds the conversation.')
        : refuse(404, 'The drill serves /v1/chat/completions, /v1/responses and /v1/messages.')
    }
    const objection = objectionTo(codec.name, body, request, this.reasoned)
    if (objection) {
      options.onRejected?.(objection)
      return refuse(400, `Invalid request: ${objection}.`)
    }
    const { model, maxTokens, streamed, wantsUsage } = request
    const answer = options.answer({
      maxTokens,
      // DSH sends its tools with a request for a summary, which is no request to use them.
      tools: 'x-deepseek-harness-compact' in incoming.headers ? [] : request.tools,
      messages: request.messages(),
      takesReasoning: asObject(body.thinking).type !== 'disabled',
      protocol: PROTOCOLS[codec.name],
      streamed,
      userAgent: incoming.headers['user-agent'] ?? null,
    })
    if (!answer) return
    if (answer.blocks[0]?.type === 'reasoning') for (const { id } of answer.blocks) if (id) this.reasoned.add(id)
    const wire = {
      encoder: codec.encoder({
        id: `drill-${++this.responses}`,
        model: model || DRILL_MODEL,
        promptTokens,
        wantsUsage,
      }),
      streamed,
      promptTokens: wantsUsage || isDeepSeek(model) ? promptTokens : null,
      filtered: codec.name === 'messages' ? 'refusal' : 'content_filter',
      seal: (thought: string): JsonObject => sealOf(codec.name, thought),
    }
    return play(answer, wire, response, hungUp)
  }
}
