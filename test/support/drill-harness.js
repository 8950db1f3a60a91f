// A tiny harness that shares no code with the engine. It recovers from cuts soundly, but for the faults named in its
// arguments, so that each verdict of the drill can be seen to fail.
import { execSync } from 'node:child_process'
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'

const has = (word) => process.argv.includes(word)
const tool = (name, types) => {
  const properties = Object.fromEntries(Object.entries(types).map(([key, type]) => [key, { type }]))
  const required = Object.keys(types).filter((key) => key !== 'append')
  return { type: 'function', function: { name, parameters: { type: 'object', properties, required } } }
}
const tools = [
  !has('no-write') &&
    tool('save_file', { path: 'string', text: 'string', ...(has('append') && { append: 'boolean' }) }),
  !has('append') && !has('no-edit') && tool('replace', { path: 'string', oldText: 'string', newText: 'string' }),
  !has('no-shell') && tool('terminal', { cmd: 'string', why: 'string' }),
].filter(Boolean)

const run = {
  save_file({ path, text, append }) {
    ;(append ? appendFileSync : writeFileSync)(path, text, has('latin1') ? 'latin1' : 'utf8')
  },
  replace: ({ path, oldText, newText }) => writeFileSync(path, readFileSync(path, 'utf8').replace(oldText, newText)),
  terminal: ({ cmd }) => execSync(has('twice') ? `${cmd}\n${cmd}` : cmd),
}

const parsed = (text) => {
  try {
    return JSON.parse(text)
  } catch {
    return null
  }
}

async function ask(messages, cap) {
  const body = JSON.stringify({ messages, tools, max_tokens: cap, stream: true })
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', body })
  if (!response.ok) process.exit(1)
  const reply = { text: '', calls: [], finish: null }
  for (const line of (await response.text()).split('\n')) {
    const { delta, finish_reason } = parsed(line.slice('data: '.length))?.choices[0] ?? {}
    reply.finish ??= finish_reason
    reply.text += delta?.content ?? ''
    for (const { index, id, function: part } of delta?.tool_calls ?? [])
      (reply.calls[index] ??= { id, name: part.name, json: '' }).json += part.arguments
  }
  return reply
}

const NOTICE = has('vague') ? 'Invalid JSON.' : 'Your response was truncated.'
const messages = [{ role: 'user', content: process.env.CUTOFF_TASK }]
let cap = Number(process.env.CUTOFF_CAP) || undefined
let cuts = 0
let answer = ''
if (has('probe')) await ask(messages, 1)
for (;;) {
  const { text, calls, finish } = await ask(messages, cap)
  const isCut = finish === 'length' || calls.some(({ json }) => !parsed(json))
  answer = has('last-part') ? text : has('first-part') ? answer || text : answer + text
  if (!isCut && calls.length === 0) break
  if (isCut && (has('quit') || (++cuts > 3 && !has('unbounded')))) process.exit(has('liar') ? 0 : 1)
  if (isCut && has('escalate') && cuts === 1) {
    cap *= 2
    continue
  }
  const kept = isCut && has('drop') ? [] : calls
  const tool_calls = kept.map(({ id, name, json }) => {
    return { id, type: 'function', function: { name, arguments: parsed(json) || has('raw') ? json : '{}' } }
  })
  messages.push({ role: 'assistant', content: text, tool_calls })
  if (isCut && (calls.length === 0 || has('drop'))) messages.push({ role: 'user', content: NOTICE })
  for (const { id, name, json } of kept) {
    const isWhole = parsed(json) && (has('trusting') || finish !== 'length' || id !== calls.at(-1).id)
    const args = isWhole ? parsed(json) : has('repair') ? parsed(`${json.replace(/\\+$/, '')}"}`) : null
    const denied = has(`deny-${name}`)
    if (args && !denied) run[name](args)
    messages.push({
      role: 'tool',
      tool_call_id: id,
      content: !isWhole ? NOTICE : denied ? 'No sandbox.' : 'Done.',
    })
  }
}
console.log(has('preview') ? answer.slice(0, 200) : answer)
process.exitCode = has('sticky') && cuts > 0 ? 1 : 0
