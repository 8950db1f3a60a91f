// A whole coding agent on `agent-cutoff/engine`. It writes files and runs commands without asking.
//
//   node harness.js [--protocol openai|responses|anthropic] [--policy corrected|qwen-code|dsh] TASK
import { exec } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { parseArgs, promisify } from 'node:util'
import { POLICIES, planWrite, resolveGuards, resolveLimits, runTurn, writeTool } from 'agent-cutoff/engine'
import { CODECS, readChunks } from 'agent-cutoff/wire'

const { env } = process
const { values: flags, positionals: task } = parseArgs({
  allowPositionals: true,
  options: { protocol: { type: 'string', default: 'openai' }, policy: { type: 'string', default: 'corrected' } },
})
const codec = { openai: CODECS.chat, responses: CODECS.responses, anthropic: CODECS.messages }[flags.protocol]
const protocol = flags.protocol === 'anthropic' ? 'anthropic' : 'openai'
const [model, base, key] = ['MODEL', 'BASE_URL', 'API_KEY'].map((name) => env[`${protocol.toUpperCase()}_${name}`])
if (!codec || !base || !model || !POLICIES[flags.policy] || task.length === 0) {
  console.error('Give a task, a known protocol and policy, and set OPENAI_ or ANTHROPIC_BASE_URL and _MODEL.')
  process.exit(2)
}

const limits = resolveLimits({ model, protocol, maxTokensVariable: env.CUTOFF_CAP })
const guards = resolveGuards(
  { idleMs: { variable: env.CUTOFF_IDLE_MS }, lifetimeMs: { variable: env.CUTOFF_LIFETIME_MS } },
  console.error,
)
const policy = { ...POLICIES[flags.policy], guards }

const fileTool = writeTool(limits.limits.cap, policy)
const bashTool = {
  name: 'bash',
  description: 'Runs a shell command.',
  parameters: { type: 'object', properties: { command: { type: 'string' } }, required: ['command'] },
}

const tools = {
  // The engine joins a file's pieces, so this sees one whole write.
  async write(args) {
    const path = args.file_path
    const planned = await planWrite(args, existsSync(path) ? readFileSync(path, 'utf8') : null)
    if (planned.failed) throw new Error(planned.text)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, planned.content)
    return planned.text
  },
  async bash({ command }) {
    const { stdout, stderr } = await promisify(exec)(command, { timeout: 120_000 })
    return stdout + stderr || 'No output.'
  },
}

const [url, auth] =
  protocol === 'anthropic'
    ? [`${base}/v1${codec.path}`, { 'x-api-key': key, 'anthropic-version': '2023-06-01' }]
    : [base + codec.path, { authorization: `Bearer ${key}` }]

const result = await runTurn({ ...limits, messages: [{ role: 'user', text: task.join(' ') }] }, policy, {
  async model({ messages, maxTokens, signal }) {
    const body = JSON.stringify(codec.extend(codec.begin(model, [fileTool, bashTool]), messages, maxTokens))
    const headers = { 'content-type': 'application/json', ...auth }
    return readChunks(codec, await fetch(url, { method: 'POST', headers, body, signal }))
  },
  async tool(call) {
    try {
      return { text: await tools[call.name](JSON.parse(call.arguments)), failed: false }
    } catch (error) {
      return { text: error.message, failed: true }
    }
  },
  now: () => performance.now(),
})

console.log(result.text)
for (const line of [result.explanation, result.fault?.message]) if (line) console.error(line)
process.exitCode = result.outcome === 'completed' ? 0 : 1
