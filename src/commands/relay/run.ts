// `cutoff relay`: alone until it is interrupted, or round a command.
import { openSync, writeSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'
import { harnessNamed } from '../../harnesses/index.js'
import { OWNER_ONLY } from '../../output/atomic.js'
import type { Recovery } from '../../relay/index.js'
import { startRelay, type RelayServerOptions } from './index.js'
import { plainLaunch, runToEnd } from './launch.js'
import { recoveryLine } from './render.js'
import { SetUp } from './set-up.js'

export interface RelayFlags extends Pick<
  RelayServerOptions,
  'upstream' | 'port' | 'escalate' | 'idleMs' | 'lifetimeMs'
> {
  harness?: string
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
  const harness = harnessNamed(flags.harness ?? '')
  const isAlone = command.length === 0 && !harness
  const held: string[] | null = !isAlone && process.stderr.isTTY ? [] : null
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
  let hasWarned = false
  const onUnprotected = (): void => {
    if (!hasWarned)
      say('requests for several replies, or in a conversation that the server keeps, pass through unprotected')
    hasWarned = true
  }
  const relay = await startRelay({
    ...flags,
    maxRequestBytes: flags.maxRequestMib && flags.maxRequestMib * MIB,
    maxReplyBytes: flags.maxReplyMib && flags.maxReplyMib * MIB,
    onRecovery,
    onUnprotected,
  })
  if (isAlone)
    return void process.stdout.write(
      `${flags.json ? JSON.stringify({ schema: 'cutoff.relay/1', url: relay.url }) : relay.url}\n`,
    )
  const words = command.map((word) => word.replaceAll('{url}', relay.url))
  const setUp = new SetUp(relay.url, flags.upstream)
  try {
    const launch = harness ? await setUp.launchOf(harness, words) : plainLaunch(words, relay.url, flags.upstream)
    process.exitCode = await runToEnd(launch)
    const advice = harness
      ? 'Its model may have another provider than --upstream.'
      : 'Its own settings may name a base URL: give --harness, or point that at {url}.'
    if (relay.requests === 0) say(`the command sent no request through the relay. ${advice}`)
  } finally {
    await relay.close()
    for (const file of setUp.clean()) say(`settings that changed in this run went to a copy, which is kept: ${file}`)
    held?.forEach(print)
  }
}
