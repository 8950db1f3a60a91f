// A synthetic model and a disk in memory, for the `corrected` engine.
import { POLICIES, runTurn } from '../../src/engine/index.js'

/** No two lines are alike. */
export const listing = (lines, word = 'pier') =>
  Array.from({ length: lines }, (_, n) => `moor("${word} ${n}", { depth: ${(n * 13) % 47}, boats: ${n % 5} })\n`).join(
    '',
  )

export const lineOf = (text, n) => text.split('\n', n).join('\n').length + Number(n > 0)

let calls = 0
export const ending = (reason, more = {}) => ({ type: 'finish', reason, ...more })
export const says = (text, reason = 'stop') => [{ type: 'text', index: 0, text }, ending(reason)]
export const chunkOf = (name, args) => {
  const text = typeof args === 'string' ? args : JSON.stringify(args)
  return { type: 'tool-call', index: ++calls, id: `call${calls}`, name, text }
}
export const calling = (name, args) => [chunkOf(name, args), ending('tool-calls')]
/** Cut inside its last argument, a string. */
export const cutting = (name, args) => [chunkOf(name, JSON.stringify(args).slice(0, -2)), ending('max-tokens')]

export const INPUT = {
  messages: [{ role: 'user', text: 'Go.' }],
  limits: { cap: 8192, contextWindow: null },
  capIsUsers: true,
}

/** A response is its chunks, an error to throw, or a function from the request's last message to either. */
export function modelOf(script, requests = []) {
  let time = 0
  return {
    model({ messages, maxTokens }) {
      const next = script[requests.push({ messages: [...messages], maxTokens, time }) - 1] ?? says('Done.')
      const response = typeof next === 'function' ? next(messages.at(-1)) : next
      if (!Array.isArray(response)) throw response
      return response
    },
    now: () => time,
    timers: { alarm: () => () => {}, sleep: async (ms) => void (time += ms) },
  }
}

export async function turn(script, { disk = {}, policy = {}, input = {} } = {}) {
  const [sent, written] = [[], []]
  const tool = ({ name, arguments: json }) => {
    const args = JSON.parse(json)
    const [path, text] = [args.file_path ?? args.path, args.content ?? args.text]
    if (name !== 'edit' && text !== undefined) written.push((disk[path] = (args.append ? disk[path] : '') + text))
    return { text: 'ok', failed: args.old_string === 'absent' }
  }
  const result = await runTurn(
    { ...INPUT, ...input },
    { ...POLICIES.corrected, ...policy },
    { ...modelOf(script, sent), tool },
  )
  return { ...result, sent, written, disk }
}
