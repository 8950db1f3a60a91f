// What the real qwen-code did. The recordings are not ours to ship, so these tests are skipped without `../shared`.
import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { ROOT } from '../support/helpers.js'
import { playScenario, say, stop } from '../support/oracle.js'

const ORACLE = join(ROOT, '../shared/corpus/qwen-oracle')
const present = existsSync(ORACLE)
const all = (present ? readdirSync(ORACLE) : [])
  .filter((name) => name.endsWith('.json'))
  .map((name) => JSON.parse(readFileSync(join(ORACLE, name), 'utf8')))
const scenarios = all.filter(({ responses }) => responses)

const ERRORS = { idle: 'stream-idle-timeout', lifetime: 'stream-lifetime-exceeded' }
const classOf = ({ error }) =>
  error ? (ERRORS[error.guard] ?? `http-${error.status}`) : 'no-progress-after-tool-result'
const rolesOf = (messages) => ['system', ...messages.map(({ role }) => role)]

/** The run, in the recording's own terms. */
function observe(run, { observed, responses }) {
  const failed = run.outcome !== 'completed'
  const toolMessages = [...run.requests.flatMap(({ messages }) => messages), ...run.messages]
  const requests = run.requests.map(({ messages, maxTokens, kind, signal, eventsDelivered }, index) => {
    const { estimateDependent, max_tokens } = observed.requests[index] ?? {}
    const isNear = estimateDependent && Math.abs(maxTokens - max_tokens) <= 200
    const continuation = {
      assistantTexts: messages.filter(({ role }) => role === 'assistant').map(({ text }) => text),
      tailAnchor: /<tail>(.*)<\/tail>/s.exec(messages.at(-1).text)?.[1] ?? null,
    }
    return {
      max_tokens: isNear ? max_tokens : maxTokens,
      estimateDependent,
      roles: rolesOf(messages),
      kind,
      ...(kind.startsWith('continuation') && continuation),
      ...(signal.aborted && responses[index]?.events && { abortedByClient: true, eventsDelivered }),
    }
  })
  const tools = observed.tools.map(({ id, name, argumentsInHistory }) => {
    const told = toolMessages.find(({ callId }) => callId === id)
    const settled = run.settled.get(id)
    const outcome = run.ran.has(id) ? 'executed' : told ? 'rejected-truncated' : 'never-scheduled'
    return {
      id,
      name,
      outcome,
      // Of a refused call, the history's copy comes from a repair library and is no requirement.
      argumentsInHistory: run.ran.get(id) ?? (told && argumentsInHistory),
      loopWarning: outcome === 'rejected-truncated' ? told.text.includes('loop') : undefined,
      subagent: settled && { status: settled.status, resultGivenToParent: settled.text },
    }
  })
  // The recording repeats the event of each resent invalid stream, and counts only calls that had been released.
  const retryEvents = run.events
    .filter(({ type }) => type === 'retry')
    .flatMap((event) => (event.reason === 'invalid' ? [event, event] : event))
    .map(({ keepText, reason, discardedCalls }) => {
      return { keepText, discardedToolCalls: reason === 'escalation' ? discardedCalls.length : 0 }
    })
  return {
    requests,
    retryEvents,
    streamErrors: run.faults.filter(({ error }) => error).map(classOf),
    tools,
    filesAfter: run.files,
    headlessResult: failed ? null : run.text,
    error: failed ? (run.fault ? classOf(run.fault) : run.outcome) : null,
    exitCode: Number(failed),
    stitchedText: observed.nextTurn && (run.messages.findLast(({ role }) => role === 'assistant')?.text ?? null),
    turns: observed.nextTurn && run.messages.length,
  }
}

function recordingOf({ observed: { nextTurn, ...observed } }) {
  // After a failed turn, the recorded harness merges the two user messages.
  return {
    ...observed,
    stitchedText: nextTurn?.stitchedText,
    turns: nextTurn && Math.max(1, nextTurn.roles.length - 2),
  }
}

const isSame = (a, b) => {
  try {
    expect(a).toEqual(b)
    return true
  } catch {
    return false
  }
}

describe.skipIf(!present)('the recordings of qwen-code', () => {
  test('are all here', () => {
    expect([scenarios.length, all.length]).toEqual([46, 48])
  })

  test.each(scenarios)('the qwen-code policy matches $scenario', async (scenario) => {
    expect(observe(await playScenario(scenario, 'qwen-code'), scenario)).toEqual(recordingOf(scenario))
  })

  test.each(all.flatMap(({ cases = [] }) => cases))('the first request for $config', async (row) => {
    const { requests } = await playScenario({ config: row.config, responses: [stop(say('Hello.'))] }, 'qwen-code')
    const [least, most] = row.estimateDependent ? [160_000, 169_999] : [row.max_tokens, row.max_tokens]
    expect(requests[0].maxTokens).toSatisfy((tokens) => tokens >= least && tokens <= most)
  })

  test('the corrected policy differs only where a correction applies', async () => {
    const differing = []
    for (const scenario of scenarios)
      if (!isSame(observe(await playScenario(scenario, 'corrected'), scenario), recordingOf(scenario)))
        differing.push(scenario.scenario)
    const byCorrection = [
      ['truncated-shell-command'],
      ['complete-write-plus-truncated-write'],
      ['user-cap-text-cut', 'env-cap-text-cut', 'subagent-text-cut-user-cap'],
      ['escalate-then-exhaust', 'continue-exhaust-at-ceiling', 'continue-request-fails'],
      ['escalate-known-small-model'],
      ['subagent-text-continued'],
      ['overlap-ascii', 'overlap-cjk', 'stall-after-text'],
      ['overlap-contained-table'],
      ['truncated-write-repeated'],
      ['reasoning-only-cut-after-tool-result'],
      ['stall-during-escalation'],
    ]
    // Here the model stops with its file unwritten, and is reminded of it.
    const unfinished = ['complete-read-plus-truncated-write', 'masked-truncation-stop']
    // Here it answers the cut with a skeleton, which cannot be told from a tail unless it is marked.
    const unmarked = ['subagent-truncated-write', 'truncated-write-twice', 'truncated-write-user-cap']
    expect(differing.sort()).toEqual([...byCorrection.flat(), ...unfinished, ...unmarked].sort())
  })
})
