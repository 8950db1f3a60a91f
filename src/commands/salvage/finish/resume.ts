// One step of the engine, begun with the recorded text already staged.
import { pieceChars } from '../../../engine/budget.js'
import type { EngineEvent } from '../../../engine/events.js'
import { resolveLimits } from '../../../engine/limits.js'
import { fileAdvice } from '../../../engine/notices.js'
import { CHECKED } from '../../../engine/policy.js'
import type { Ports } from '../../../engine/ports.js'
import { wholeLines } from '../../../engine/staging.js'
import { step } from '../../../engine/turn.js'
import { asString, parseObject } from '../../../session/json.js'
import type { Message } from '../../../session/message.js'
import { readChunks } from '../../../wire/index.js'
import { httpFetch } from '../../relay/http-fetch.js'
import { tagged } from './conversation.js'
import type { Endpoint } from './endpoint.js'

export interface Job {
  path: string | null
  text: string
  task: readonly string[]
  conversation: string
  model: string
  cap: number | null
}

export interface Resumed {
  /** The whole file, or null. */
  text: string | null
  failure: string | null
  requests: number
  outputTokens: number | null
}

const STRING = { type: 'string' }
const WRITE = {
  name: 'write',
  description: 'Writes a file. Give content last.',
  parameters: {
    type: 'object',
    properties: { file_path: STRING, content: STRING },
    required: ['file_path', 'content'],
  },
}

function briefing({ path, text, task }: Job, conversation: string): string {
  const name = path ?? 'a file'
  return [
    conversation && `This is a record of your work so far.\n\n${conversation}`,
    task.length > 0 && `This is the task.\n\n${tagged('task', task.join('\n\n'))}`,
    `You were writing ${name}, and your response stopped short. This much of it is saved.\n\n${tagged('saved', text)}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

export async function resume(job: Job, endpoint: Endpoint, onEvent: (event: EngineEvent) => void): Promise<Resumed> {
  const { url, headers, codec } = endpoint
  const { path, text, model } = job
  let { conversation } = job
  const { cap } = resolveLimits({ model, maxTokens: job.cap ?? undefined }).limits
  const values = path === null ? {} : { file_path: path }
  const file = { tool: WRITE.name, path, text, keptChars: wholeLines(text), pieces: 0, values, textEnded: false }
  const asking = fileAdvice({ ...file, needsPieces: false }, pieceChars(cap!), CHECKED)
  const ports: Omit<Ports, 'tool'> = {
    // Some models' templates refuse two user messages in a row, so the briefing joins the first notice.
    async model({ messages: [first, ...later], maxTokens, signal }) {
      const opening: Message = { role: 'user', text: `${briefing(job, conversation)}\n\n${first!.text}` }
      const body = JSON.stringify(codec.extend(codec.begin(model, [WRITE]), [opening, ...later], maxTokens))
      return readChunks(codec, await httpFetch(url, { method: 'POST', headers, body, signal }))
    },
    compact(messages) {
      const layer = conversation === '' ? null : 'conversation'
      conversation = ''
      return { messages: [...messages], promptTokens: 0, layer }
    },
    now: () => performance.now(),
    onEvent,
  }
  const messages: Message[] = [{ role: 'user', text: asking, unfinished: [file] }]
  const input = { messages, resumes: true, limits: { cap, contextWindow: null }, capIsUsers: true }
  const { outcome, calls, fault, requests, usage } = await step(input, CHECKED, ports)
  const whole = outcome === 'completed' ? asString(parseObject(calls[0]?.arguments ?? '')?.content) : null
  const failure = whole === null ? (fault?.message ?? 'the model did not go on from the saved text to an end') : null
  return { text: whole, failure, requests, outputTokens: usage?.outputTokens ?? null }
}
