import { mayHaveStoppedEarly } from '../session/cut.js'
import { ReplyBuilder, type Limits, type Reply, type Usage } from '../session/reply.js'
import type { ModelChunk } from './ports.js'

export interface Response {
  finish: Extract<ModelChunk, { type: 'finish' }>['reason']
  usage: Usage | null
  reply: Reply
}

export async function collect(
  chunks: AsyncIterable<ModelChunk> | Iterable<ModelChunk>,
  limits: Limits,
): Promise<Response> {
  const builder = new ReplyBuilder()
  let finish: Response['finish'] = 'error'
  let usage: Usage | null = null
  for await (const chunk of chunks) {
    if (chunk.type === 'finish') finish = chunk.reason
    else if (chunk.type === 'usage') usage = chunk.usage
    else builder.add(chunk)
  }
  return { finish, usage, reply: builder.build(mayHaveStoppedEarly(finish, usage, limits)) }
}

/** For a cut response: it is the text or the reasoning that was left unfinished. */
export const isTextCut = ({ reply }: Pick<Response, 'reply'>): boolean =>
  reply.endedIn !== 'tool-call' && reply.calls.every((call) => call.complete)
