// `cutoff relay`: alone until it is interrupted, or round a command.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { openSync, writeSync } from 'node:fs'
import { constants } from 'node:os'
import { setFlagsFromString } from 'node:v8'
import { SIGNALS } from '../../logs/cleanup.js'
import { OWNER_ONLY } from '../../output/atomic.js'
import type { Recovery } from '../../relay/index.js'
import { InputError } from '../../session/session.js'
import { versionFor } from './base-url.js'
import { startRelay, type RelayServerOptions } from './index.js'
import { recoveryLine } from './render.js'

export interface RelayFlags extends Pick<
  RelayServerOptions,
  'upstream' | 'port' | 'escalate' | 'idleMs' | 'lifetimeMs'
> {
  log?: string
  json?: boolean
  maxRequestMib?: number
  maxReplyMib?: number
}

/** Each is a threshold that V8 reads afresh. By default it lets the garbage of many streams double the process. */
const SMALL_HEAP = '--optimize-for-size --semi-space-growth-factor=1 --heap-growing-percent=20'
const MIB = 2 ** 20
/** While a command owns the terminal. The log has them all. */
const MOST_HELD_LINES = 1000

export async function run(command: readonly string[], flags: RelayFlags): Promise<void> {
  setFlagsFromString(SMALL_HEAP)
  const log = flags.log === undefined ? null : openSync(flags.log, 'a', OWNER_ONLY)
  const held: string[] | null = command.length > 0 && process.stderr.isTTY ? [] : null
  const print = (line: string): void => void process.stderr.write(`cutoff relay: ${line}\n`)
  const say = (line: string): void => (held ? void (held.push(line) > MOST_HELD_LINES && held.shift()) : print(line))
  const onRecovery = (recovery: Recovery): void => {
    say(recoveryLine(recovery))
    try {
      if (log !== null) writeSync(log, `${JSON.stringify(recovery)}\n`)
    } catch (error) {
      say(`the log could not be written (${(error as NodeJS.ErrnoException).code})`)
    }
  }
  const relay = await startRelay({
    ...flags,
    maxRequestBytes: flags.maxRequestMib && flags.maxRequestMib * MIB,
    maxReplyBytes: flags.maxReplyMib && flags.maxReplyMib * MIB,
    onRecovery,
  })
  if (command.length === 0)
    return void process.stdout.write(
      `${flags.json ? JSON.stringify({ schema: 'cutoff.relay/1', url: relay.url }) : relay.url}\n`,
    )
  try {
    process.exitCode = await runThrough(command, relay.url, flags.upstream)
    if (relay.requests === 0)
      say('the command sent no request through the relay. Its own settings may name a base URL: point that at {url}.')
  } finally {
    await relay.close()
    held?.forEach(print)
  }
}

function variablesFor(url: string, upstream: string): Record<string, string> {
  const openai = url + versionFor(upstream)
  return { OPENAI_BASE_URL: openai, OPENAI_API_BASE: openai, ANTHROPIC_BASE_URL: url, DEEPSEEK_BASE_URL: url }
}

/** Gives the exit status as a shell would. */
async function runThrough(command: readonly string[], url: string, upstream: string): Promise<number> {
  const [program = '', ...words] = command.map((word) => word.replaceAll('{url}', url))
  const child = spawn(program, words, { stdio: 'inherit', env: { ...process.env, ...variablesFor(url, upstream) } })
  // A terminal sends Ctrl-C to the command too, which may take it for "stop this turn" and go on needing the relay.
  const forward = (signal: NodeJS.Signals): void =>
    void ((signal === 'SIGINT' && process.stdin.isTTY) || child.kill(signal))
  for (const signal of SIGNALS) process.on(signal, forward)
  try {
    const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
    return status ?? 128 + constants.signals[signal]
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new InputError(`${program}: ${code === 'ENOENT' ? 'no such program' : `cannot be run (${code})`}`)
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward)
  }
}
