// The command that runs through the relay.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { SIGNALS } from '../../logs/cleanup.js'
import { InputError } from '../../session/session.js'
import { versionFor } from './base-url.js'

export interface Launch {
  command: readonly string[]
  /** Over this process's own. One that is undefined stays as it is. */
  env: Record<string, string | undefined>
}

/** For a program of which nothing is known. */
export function plainLaunch(command: readonly string[], url: string, upstream: string): Launch {
  const openai = url + versionFor(upstream)
  return {
    command,
    env: { OPENAI_BASE_URL: openai, OPENAI_API_BASE: openai, ANTHROPIC_BASE_URL: url, DEEPSEEK_BASE_URL: url },
  }
}

export function cannotRun(program: string, { code }: NodeJS.ErrnoException): InputError {
  return new InputError(`${program}: ${code === 'ENOENT' ? 'no such program' : `cannot be run (${code})`}`)
}

/** Gives the exit status as a shell would. */
export async function runToEnd({ command: [program = '', ...words], env }: Launch): Promise<number> {
  const changed = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined))
  const child = spawn(program, words, { stdio: 'inherit', env: { ...process.env, ...changed } })
  // A terminal sends Ctrl-C to the command too, which may take it for "stop this turn" and go on needing the relay.
  const forward = (signal: NodeJS.Signals): void =>
    void ((signal === 'SIGINT' && process.stdin.isTTY) || child.kill(signal))
  for (const signal of SIGNALS) process.on(signal, forward)
  try {
    const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
    return status ?? 128 + constants.signals[signal]
  } catch (error) {
    throw cannotRun(program, error as NodeJS.ErrnoException)
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward)
  }
}
