import { EventSourceParserStream } from 'eventsource-parser/stream'

/** Posts JSON and resolves, once the headers are in, to the server-sent events. The engine retries by `status`. */
export async function post(url, headers, body, signal) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
    signal,
  })
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status })
  return response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())
}
