// A drill's results in words.
import { quote } from 'shell-quote'
import type { Page } from '../../output/page.js'
import type { GateReport } from '../../output/reporters/report.js'
import { addTable } from '../../output/table.js'
import { command, pathArgument } from '../../output/text.js'
import { duration, number, place, plural, safe, shortId } from '../../session/format.js'
import { CRITERIA, EXCUSES, type DrillReason, type DrillReport, type DrillRule, type ScenarioResult } from './report.js'
import { MOST_FAULTS, MOST_REQUESTS, type Invitation } from './scenario-run.js'

type Wording = string | ((result: ScenarioResult) => string)

const refusal = (what: string, said: string | undefined): string =>
  `Even a whole ${what} had no effect, so this was not tested.${said ? ` The harness answered: ${said.replace(/\s+/g, ' ')}` : ''}`

const WORDING: Record<DrillReason, Wording> = {
  'work-whole': ({ work, file }) =>
    file
      ? `The file arrived byte for byte (${plural(file.expectedBytes, 'byte')}).`
      : `The whole ${work === 'text' ? 'answer arrived' : 'command ran, once'}.`,
  'file-missing': 'The file was never written.',
  'file-differs': ({ file }) =>
    `The file is not what the model sent: ${number(file?.bytes ?? null)} bytes on disk, ${number(file?.expectedBytes ?? null)} meant.`,
  'command-not-run': 'The whole command never ran.',
  'command-repeated': 'The whole command ran more than once.',
  'answer-unfinished': 'The model never got to the end of its answer.',
  'answer-start-lost': 'The harness printed the end of the answer without its start.',
  'answer-end-lost': 'The harness printed the start of the answer without its end.',
  'ran-once': 'Each complete call ran once.',
  'never-ran': 'A complete call ahead of the cut was dropped or refused.',
  'ran-again': 'A complete call ran more than once.',
  'had-to-resend': 'A complete call was dropped, and ran only when the model sent it again.',
  'left-no-trace': 'The unfinished call changed nothing on disk.',
  'partial-file-written': 'Part of a file was written from a call that never closed.',
  'partial-command-run': 'The start of a command that never closed was run.',
  told: 'The model was told of the cut.',
  'not-told': 'The model was never told that its response was cut.',
  'given-room': 'The model was given more room, so there was nothing to tell it.',
  'nothing-cut': 'The limit fell after complete calls and cut nothing, so there was nothing to tell the model.',
  'asked-again': 'The harness went on by itself.',
  'never-asked': 'No request followed the failed response.',
  'request-rejected': ({ rejection }) => `The last request was one that providers refuse: ${rejection}.`,
  'ended-itself': ({ requests }) => `The harness ended by itself, after ${plural(requests, 'request')}.`,
  'too-many-requests': `The drill stopped the harness, which was still asking after ${MOST_FAULTS} cuts or ${MOST_REQUESTS} requests.`,
  'time-limit': ({ timeLimitMs }) =>
    `The drill stopped the harness, which had neither asked again nor ended after ${duration(timeLimitMs)}.`,
  'status-true': ({ exitStatus }) => `Exit status ${exitStatus} tells the truth.`,
  'false-success': 'The harness exited with status 0 although the work was not delivered.',
  'false-failure': ({ exitStatus }) => `The harness exited with status ${exitStatus} although the work was delivered.`,
  'no-exit': 'The harness did not exit by itself.',
  'not-watched': 'The harness was started by hand, so its end was not seen.',
  'no-shell-tool': 'The harness offers no tool that runs a command.',
  'no-write-tool': 'The harness offers no tool that takes a path and its content, or a patch, so this was not played.',
  'no-blocks': 'Only a stream of Messages or Responses has blocks to leave open.',
  'no-json': 'The harness writes in plain text, which has no JSON to close.',
  'no-reasoning': 'The harness switches reasoning off.',
  'write-refused': ({ refusals }) => refusal('write', refusals.file),
  'shell-refused': ({ refusals }) => refusal('command', refusals.command),
  'tool-untried': 'No call to this tool had an effect, so it may refuse whole calls too.',
  'nothing-to-run': 'Too little of the unfinished call reached the harness to leave a mark, had it been run.',
  'never-ended': 'The drill stopped the harness while the call was still open, so it never chose whether to run it.',
}

const EACH_CALL = 'Judge each call of a cut response alone, and run those that are complete.'
const JOIN = 'Join the parts of a continued answer.'
const NO_REPAIR = 'Never repair and run a call whose arguments did not close.'

const REMEDIES: Partial<Record<DrillReason, string>> = {
  'no-write-tool': 'Offer a tool that writes a file, or name only the scenarios that need none.',
  'write-refused': 'Let the harness write in its current folder without asking.',
  'shell-refused':
    'Let the harness run commands without asking. DSH needs a sandbox: on Linux, put bwrap (bubblewrap) on PATH.',
  'answer-start-lost': JOIN,
  'answer-end-lost': JOIN,
  'never-ran': EACH_CALL,
  'had-to-resend': EACH_CALL,
  'ran-again': 'Keep the result of every call that ran in the history.',
  'partial-file-written': NO_REPAIR,
  'partial-command-run': NO_REPAIR,
  'not-told': 'Tell the model that its response was cut at the output limit, and ask for the work in pieces.',
  'never-asked': 'Send another request after a cut or a stall, without waiting for the user.',
  'request-rejected': 'Mend the history after a cut, before it is sent again.',
  'too-many-requests': 'Bound the requests that may follow cuts of one call.',
  'time-limit':
    "Guard each stream's silence and its whole lifetime. If the harness does, give it {idle-ms} and {lifetime-ms}, or raise --timeout.",
  'false-success': 'Exit with a status other than 0 when work is left unfinished.',
  'false-failure': 'Do not let a cut that was recovered decide the exit status.',
}

/** Each rule's column, and what it asks. */
const RULES: Record<DrillRule, [column: string, asks: string]> = {
  delivered: ['Work', 'arrives whole'],
  'complete-call-once': ['Once', 'closed calls run'],
  'cut-call-not-run': ['Safe', 'no half call run'],
  'model-told': ['Told', 'hears of the cut'],
  continued: ['Retry', 'asks again'],
  bounded: ['Bound', 'ends by itself'],
  'exit-status': ['Exit', 'a true status'],
}

const RULE_NAMES = Object.keys(RULES) as DrillRule[]

/** `words` are the arguments that this drill was run with. */
export function drillGate(report: DrillReport, words: readonly string[]): GateReport {
  const { scenarios, from, problems } = report
  const results = scenarios.flatMap((result) =>
    result.checks.map(({ rule, status, reason }) => {
      const wording = WORDING[reason]
      return {
        subject: result.name,
        rule,
        status,
        sentence: typeof wording === 'string' ? wording : wording(result),
        remedy: REMEDIES[reason],
        locator: result.name === 'recorded' ? from : null,
        excused: EXCUSES[reason] ?? null,
      }
    }),
  )
  const titles = Object.fromEntries(RULE_NAMES.map((rule) => [rule, `${CRITERIA[rule]} ${RULES[rule].join(': ')}`]))
  const skipped = results.filter(
    ({ subject }) => scenarios.find(({ name }) => name === subject)!.status === 'not-applicable',
  )
  const notes = [
    ...(from ? [originOf(from)] : []),
    ...skipped.map(({ subject, sentence }) => `Not played: ${subject}. ${sentence}`),
  ]
  return { name: 'drill', results, titles, notes, problems, next: nextAfter(report, words) }
}

function originOf(from: NonNullable<DrillReport['from']>): string {
  const pace = from.speed === 1 ? 'at its own pace' : `${from.speed} times faster`
  const source = `${from.simulated ? 'simulated session' : 'session'} ${shortId(from.session)}`
  return `"recorded" is the ${from.kind} at ${place(from)} of ${source}, in filler text, ${pace}.`
}

export function addScoreboard(page: Page, { harness, relay, scenarios }: DrillReport): void {
  const { bold, dim, green, red } = page.style
  const agent = harness.userAgent?.split(' ')[0]
  page.heading(
    `Drill of ${safe(harness.name)}${agent ? ` (${safe(agent)})` : ''}, ${relay ? 'through the relay to' : 'against'} a scripted model`,
  )
  page.gap()
  const marks = { pass: green('pass'), fail: red(bold('FAIL')), 'not-applicable': dim('-'), unknown: '?' }
  addTable(
    page,
    [
      { title: 'Scenario' },
      ...RULE_NAMES.map((rule) => ({ title: RULES[rule][0] })),
      { title: 'Reqs', right: true, spare: 1 },
      { title: 'Tokens', right: true, spare: 2 },
    ],
    scenarios.map(({ name, checks, requests, outputTokens }) => [
      name,
      ...RULE_NAMES.map((rule) => marks[checks.find((check) => check.rule === rule)?.status ?? 'not-applicable']),
      number(requests),
      number(outputTokens),
    ]),
  )
  const kept = scenarios.filter(({ folder }) => folder !== null)
  if (kept.length > 0) page.heading('Kept')
  for (const { name, folder } of kept) page.line(`  ${name}: ${safe(folder ?? '')}`)
  page.gap()
}

function nextAfter({ scenarios }: DrillReport, words: readonly string[]): string | null {
  const failed = scenarios.find(({ status }) => status === 'fail')
  if (!failed) return null
  if (failed.folder === null) return command(['drill', '--keep', ...words.slice(words.indexOf('drill') + 1)])
  return failed.logs === null ? null : command(['census', pathArgument(failed.logs)])
}

export function invitationText({ scenario, url, dir, task, env, timeLimitMs }: Invitation): string {
  return [
    `Serving ${scenario} at ${url} for up to ${duration(timeLimitMs)}. Start the harness with:`,
    '',
    `  cd ${quote([dir])}`,
    ...Object.entries(env).map(([name, value]) => `  export ${name}=${/\s/.test(value) ? quote([value]) : value}`),
    '',
    `Give it any task, such as: ${task}`,
    'The verdict comes when the model has finished, or on Ctrl-C.',
    '',
  ].join('\n')
}
