// The results of `check`, in words.
import { explain } from '../../census/explain.js'
import { failsGate } from '../../output/gate.js'
import type { GateReport } from '../../output/reporters/report.js'
import { command, pathArgument } from '../../output/text.js'
import { number, place, plural, safe, sessionName, shortId } from '../../session/format.js'
import type { Check } from './index.js'
import { PLAIN_NAMES, type CheckResult, type Reason, type Rule } from './result.js'

export const RULE_TITLES: Record<Rule, string> = {
  AC1: 'complete calls ran, cut ones left a record',
  AC2: 'an automatic, bounded continuation followed',
  AC3: 'a child that recovered settled as completed',
  AC4: 'the parent was told the limit and the tool',
  AC5: 'no deliverable was lost',
  survived: 'no session died of a cut or a failed attempt',
  closed: 'no session is still open',
  stalls: 'no stall went unrecovered',
  overflows: 'no context overflow went unrecovered',
  'cut-rate': 'cuts for each response stay under a ceiling',
  'wasted-tokens': 'wasted output stays under a ceiling',
}

const MOST_NAMED = 3

const some = (names: readonly string[]): string =>
  `${names.slice(0, MOST_NAMED).join(', ')}${names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : ''}`

interface Words {
  /** Such as `the output-cap at turn 1 step 2`. */
  event: string
  calls: string
  limit: string
  result: CheckResult
}

const SETBACKS: Partial<Record<Rule, string>> = { stalls: 'stall', overflows: 'context overflow' }

function measured({ rule, value = null, limit = 0, atLeast }: CheckResult, relation: string): string {
  const share = (rate: number): string => `${Number((rate * 100).toPrecision(4))}%`
  if (value === null) return rule === 'cut-rate' ? 'There is no response to count.' : 'No cut logged its usage.'
  return rule === 'cut-rate'
    ? `${share(value)} of responses were cut, ${relation} the ceiling of ${share(limit)}.`
    : `${atLeast ? 'At least ' : ''}${number(value)} output tokens were wasted, ${relation} the ceiling of ${number(limit)}.`
}

const SENTENCES: Record<Reason, (words: Words) => string> = {
  'no-cut': () => 'None of its own responses was cut.',
  'no-cut-call': () => 'No cut response held a call.',
  'not-a-child': () => 'It is not a subagent.',
  'not-recovered': ({ event }) => `It did not recover from ${event}.`,
  'nothing-to-tell': ({ event }) => `It made up for ${event} and completed, so its parent had no need to know.`,
  stopped: ({ event }) => `It was cancelled after ${event}.`,
  'still-open': ({ event }) => `The turn with ${event} has not ended yet.`,
  killed: ({ event }) => `The harness was killed after ${event}.`,
  damaged: () => 'Nothing is wrong in what could be read, but the log is damaged.',
  'calls-kept': ({ event }) => `After ${event}, each complete call ran and the model was told of the cut.`,
  'complete-call-dropped': ({ event, calls }) => `Complete, yet never run after ${event}: ${calls}.`,
  'cut-call-unrecorded': ({ event, calls }) => `The model was not told that ${event} cut ${calls}.`,
  'cut-call-ran': ({ event, calls }) => `The model was told that ${calls} succeeded, although ${event} cut it.`,
  'message-not-logged': ({ event, calls }) =>
    `The log lacks the message after ${event}, which may have told the model that it cut ${calls}.`,
  continued: ({ event, result: { value = 0, limit = 0 } }) =>
    `${plural(value ?? 0, 'automatic continuation')} followed ${event}, within the bound of ${limit}.`,
  'not-continued': ({ event }) => `No request followed ${event}.`,
  'continued-by-person': ({ event }) => `After ${event} it went on only with a new prompt, which is not automatic.`,
  'woken-by-message': ({ event }) => `After ${event} it went on only when another session's message arrived.`,
  'too-many-continuations': ({ event, result: { value, limit } }) =>
    `${value} continuations in a row followed ${event}, over the bound of ${limit}.`,
  'settled-completed': ({ event }) => `It recovered from ${event}, and settled as completed.`,
  'settled-otherwise': ({ event, result }) =>
    `It recovered from ${event}, yet settled as ${safe(result.ending ?? '')}.`,
  'reported-as-cut': ({ event }) => `It recovered from ${event}, yet its parent was told that it hit a limit.`,
  'told-in-full': ({ event, limit, calls }) => `The report of ${event} names ${limit}${calls && ' and the tool'}.`,
  'limit-not-named': ({ event, limit }) => `What its parent was told after ${event} does not name ${limit}.`,
  'tool-not-named': ({ event, calls }) => `What its parent was told after ${event} does not name the tool (${calls}).`,
  'neither-named': ({ event, limit, calls }) =>
    `What its parent was told after ${event} names neither ${limit} nor the tool (${calls}).`,
  'parent-not-read': ({ event }) => `Its parent's log, which would hold the report of ${event}, was not read.`,
  'no-report': ({ event }) => `Its parent's log holds no report from after ${event}.`,
  'nothing-dropped': () => 'No cut dropped a deliverable, and no failed attempt lost a file.',
  recovered: ({ event, calls }) => `Dropped by ${event}, and delivered later: ${calls}.`,
  partial: ({ event, calls, result }) =>
    `Delivered only in part after ${event}${result.shrunk ? ', at under half the size that had streamed' : ''}: ${calls}.`,
  lost: ({ event, calls }) => `Lost to ${event}: ${calls}.`,
  'delivery-unknown': ({ event, calls }) => `Dropped by ${event}, and only perhaps delivered later: ${calls}.`,
  'cut-unlogged': ({ event }) => `The log does not hold what ${event} cut, which may have been a call.`,
  'child-not-read': () => 'It was told that a subagent hit a limit, and no log that was read shows what that cost.',
  'no-setback': ({ result }) => `It had no ${SETBACKS[result.rule] ?? 'cut and no failed attempt'}.`,
  'went-on': ({ event }) => `A response finished normally after ${event}.`,
  'family-delivered': ({ event, calls }) => `It stopped at ${event}, but its work was delivered: ${calls}.`,
  cancelled: ({ event }) => `It was cancelled while it dealt with ${event}.`,
  died: ({ event, result }) => `It died of ${event}.${result.finding ? ` ${explain(result.finding).cause}` : ''}`,
  'results-unseen': ({ event }) =>
    `Queued input carried it past ${event}, but the turn still ended max-tokens, and the model never saw the results of its last calls.`,
  ended: ({ result }) => `Its last turn ended as ${safe(result.ending ?? '')}.`,
  open: () => 'Its last turn has no end: the harness was killed or is still running.',
  'within-ceiling': ({ result }) => measured(result, 'within'),
  'over-ceiling': ({ result }) => measured(result, 'over'),
  'not-measured': ({ result }) => measured(result, 'and cuts without usage may take that over'),
}

/** Why a result has its status. */
export function resultSentence(result: CheckResult): string {
  const { finding, calls = [], missingRelatives = [] } = result
  const at = finding && place({ ...finding, attempt: finding.attempt === 1 ? null : finding.attempt })
  const sentence = SENTENCES[result.reason]({
    event: finding
      ? `the ${finding.inferredFrom.length > 0 ? 'inferred ' : ''}${finding.kind}${at && ` at ${at}`}`
      : '',
    calls: some([
      ...new Set(calls.map(({ name, path }) => safe(`${name || 'an unnamed call'}${path === null ? '' : ` ${path}`}`))),
    ]),
    limit: finding?.kind === 'window-filled' ? 'the context window' : 'the output cap',
    result,
  })
  const unread = ` Part of its family was not read (${some(missingRelatives.map(shortId))}), and may have delivered it.`
  return missingRelatives.length > 0 ? sentence + unread : sentence
}

const WAIT = 'Let the harness finish before checking, or give --allow-open.'

const REMEDIES: Partial<Record<Rule | Reason, string>> = {
  open: WAIT,
  'still-open': WAIT,
  'parent-not-read': "Add the parent's log to the inputs.",
  'cut-unlogged': 'See whether any work is missing. If not, accept it with a baseline or --allow-unknown.',
  'child-not-read': "Add the subagents' logs to the inputs.",
  'no-report': 'Check again once the parent has been told, or give --allow-unknown.',
  'results-unseen': 'Send another prompt, so that the model sees those results and finishes.',
  killed: 'Record the run again, or give --allow-unknown.',
  'not-measured': 'Have the provider report usage, or give --allow-unknown.',
  'delivery-unknown': 'See whether the work was delivered. If so, accept it with a baseline or --allow-unknown.',
  AC1: 'Run the complete calls of a cut response, and tell the model, in a result for each cut one, that its response hit the limit.',
  AC2: 'Continue a cut response without waiting for a prompt, a bounded number of times.',
  AC3: "Take a turn's ending from its last response, not from an earlier cut.",
  AC4: "Name the limit and the tool in a child's settlement, so that its parent does not blame the wrong limit.",
}

const remedyOf = (result: CheckResult): string | null =>
  REMEDIES[result.reason] ?? REMEDIES[result.rule] ?? (result.finding ? explain(result.finding).remedy : null)

/** The check as `--json` prints it: each result with its sentence. */
export const explainedCheck = (check: Check): Check & { results: { sentence: string }[] } => ({
  ...check,
  results: check.results.map((result) => ({ ...result, sentence: resultSentence(result) })),
})

export function checkReport(check: Check, notes: readonly string[] = []): GateReport {
  const { totals, simulated, fixed, problems } = check
  const first = check.results.find((result) => failsGate(result) && result.finding)?.finding
  const next = first && ['inspect', pathArgument(first.file), ...stepWords(first)]
  return {
    name: 'check',
    titles: RULE_TITLES,
    names: PLAIN_NAMES,
    results: check.results.map((result) => {
      const { rule, status, excused, locator, session: id, label } = result
      const subject = id === null ? 'All sessions' : sessionName({ id, label, simulated: result.simulated })
      const remedy = failsGate(result) ? remedyOf(result) : null
      return { rule, status, excused, locator, subject, sentence: resultSentence(result), remedy }
    }),
    notes: [
      `${plural(totals.sessions, 'session')} checked, ${number(totals.maxTokens)} with a cut.`,
      ...(simulated > 0 ? [`${plural(simulated, 'session is', 'sessions are')} simulated: no harness ran them.`] : []),
      ...(fixed.length > 0
        ? [
            `${plural(fixed.length, 'entry', 'entries')} of the baseline accepted more than was found. --update-baseline tightens it.`,
          ]
        : []),
      ...check.blindSpots,
      ...notes,
    ],
    problems,
    next: next && command(next),
  }
}

const stepWords = ({ turn, step }: { turn: number | null; step: number | null }): (string | number)[] =>
  turn === null || step === null ? [] : ['--turn', turn, '--step', step]
