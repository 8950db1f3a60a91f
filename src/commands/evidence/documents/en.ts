// Evidence in English. Other languages have the same entries.
import { characters, number, plural } from '../../../session/format.js'
import { RULE_TITLES } from '../../check/render.js'
import type { EvidenceControl } from '../schema.js'
import { t, type Text } from './blocks.js'

export type Write = NonNullable<EvidenceControl['write']>
type Table = Readonly<Record<string, string>>

const table = (entries: Table): Table => entries

export const EN = {
  tag: 'en',
  unknown: 'unknown',
  comma: ', ',
  colon: ': ',
  stop: '.',
  space: ' ',
  atLeast: 'at least ',
  uncounted: 'an unknown number of',
  fate: (count: number, fate: string): string => `${number(count)} ${fate}`,
  simulated: 'Simulated',
  limit: { cap: 'The output-token cap', other: 'A length limit' },
  droppedTitle: (limit: string, dropped: number, lost: number): string =>
    `${limit} dropped ${plural(dropped, 'tool call')}${lost === 0 ? '' : `: ${plural(lost, 'deliverable')} lost`}`,
  cutTitle: (limit: string, cuts: number): string => `${limit} cut ${plural(cuts, 'response')} short`,
  failedTitle: (failed: number, sessions: number): string =>
    `${plural(failed, 'model request')} failed in ${plural(sessions, 'session')}`,
  cleanTitle: (sessions: number, partly: boolean): string =>
    `No response was cut in ${partly ? 'what could be read of ' : ''}the ${plural(sessions, 'session')}`,
  headings: {
    summary: 'Summary',
    setup: 'Environment',
    impact: 'Impact',
    limits: 'Which limit was it?',
    family: 'Outcomes and timeline',
    others: 'Other findings',
    control: 'Control',
    rules: 'Acceptance criteria',
    replay: 'Replay',
    excerpts: 'Excerpts',
    sessions: 'Sessions',
    reproduce: 'How to reproduce these figures',
  },
  setup: { harness: 'Harness', model: 'Model', cap: 'Output cap', window: 'Context window', period: 'Period' },
  versionFrom: { user: 'as stated by the reporter', none: 'version not recorded', format: 'log format' },
  tiles: {
    cut: 'sessions cut',
    lost: 'deliverables lost',
    tokens: 'output tokens wasted',
    minutes: 'minutes wasted',
    sessions: 'sessions',
    failedAttempts: 'failed requests',
    stalls: 'stalls',
    contextOverflows: 'context overflows',
  },

  cutSessions: (cut: number, sessions: number): string =>
    `Responses were cut short in ${number(cut)} of ${plural(sessions, 'session')}.`,
  dropped: (calls: number, fates: string): string =>
    `They held ${plural(calls, 'tool call')} that did not run to success${fates && ` (${fates})`}.`,
  cost: (tokens: string, minutes: string | null): string =>
    `The responses that held them cost ${tokens} output tokens${minutes === null ? '' : `, and the turns that ended on them took ${minutes} minutes`}.`,
  notTheWindow: (percent: string): string =>
    `The output limit was the cause, not the context window: the window was at most ${percent} full at any cut.`,
  told: (count: number, said: Text): Text => t`After ${plural(count, 'cut')}, the parent was told ${said}.`,
  redispatched: (count: number): string =>
    `The same work then went to ${plural(count, 'new subagent')}, and was cut again.`,
  failures: (failed: number, stalls: number, overflows: number): string =>
    `Requests failed ${plural(failed, 'time')}, with ${plural(stalls, 'stall')} and ${plural(overflows, 'context overflow')} among them.`,
  simulatedNote: (count: number): string =>
    `${plural(count, 'session is', 'sessions are')} simulated: written by a replay, not by a harness or a model.`,
  unreadNote: (logs: number): string => `${plural(logs, 'log')} could not be read in full, so the counts may be low.`,
  childNote: 'A parent was told that a subagent hit a limit, and no log that was read shows that cut.',
  relativesNote: 'Part of a family was not read, and may have delivered what is counted as lost.',

  impact: {
    session: 'Session',
    cut: 'Cut',
    turn: 'Turn',
    output: 'Output / cap',
    reasoning: 'Reasoning',
    rest: 'Argument tokens',
    input: 'Input',
    calls: 'Calls',
  },
  kinds: table({
    'output-cap': "the response reached the request's output cap.",
    'window-filled': 'the prompt and the response together filled the context window.',
    'server-cap': 'the server stopped the response below the cap, with room in the window.',
    'masked-truncation': 'the provider reported a normal finish, yet the response reached the cap and stops short.',
    'malformed-arguments': 'the model sent arguments that are not valid JSON.',
    'call-as-text': "the server passed a call's markup on as text, so nothing ran.",
    'nameless-call': 'a call reached the harness with no name.',
    'compaction-loop': 'compaction ran again and again, and made no room.',
    stall: 'the stream went silent, which ended the attempt.',
    pause: 'the stream went silent for a minute or more, and then finished.',
    'context-window-exceeded': 'the request overflowed the context window.',
    'summary-cut': 'a compaction summary hit its own output cap.',
    'connection-dropped': 'the connection failed.',
    'stream-closed': 'the stream ended without its terminator.',
    'rate-limited': "the request was over the provider's rate limit.",
    'server-error': 'the provider failed.',
    'empty-response': 'the model stopped with no text and no call.',
    error: 'the attempt failed for another reason.',
    cancelled: 'the user or the parent stopped the attempt.',
    unfinished: 'the attempt has no end: the harness was killed or is still running.',
  }),
  impactNote: 'Argument tokens are output less reasoning, so they include any text. Input includes cache reads.',
  ofWindow: (percent: string): string => `${percent} of window`,
  place: (turn: string, step: string): string => `turn ${turn}, step ${step}`,
  attempt: (attempt: number): string => `, attempt ${attempt}`,
  line: (line: number): string => `log line ${line}`,
  inferred: 'inferred',
  silence: (seconds: string): string => `silent for ${seconds} s`,
  longestSilence: (seconds: string): string => `Longest silence: ${seconds} s`,
  turnWentOn: 'went on',
  characters,
  call: { complete: 'complete', open: 'not complete', ran: 'ran', outside: 'a path outside the project' },
  shrunk: 'at under half the size that had streamed',
  deliveries: table({
    lost: 'lost',
    partial: 'delivered only in part',
    unknown: 'not known to be delivered',
    recovered: 'recovered',
  }),
  shownOf: (shown: number, all: number): string =>
    `${number(shown)} of ${number(all)} are shown; evidence.json has them all.`,
  others: { kind: 'Finding', count: 'Count', ended: 'Ended the turn', codes: 'Error codes', first: 'First at' },

  controlIntro: (name: Text, outcome: Text, cuts: number): Text =>
    t`${name} ended as ${outcome}, with ${cuts === 0 ? 'no cut' : plural(cuts, 'cut')}.`,
  controlSettings: (model: boolean | null, cap: boolean | null): string => {
    const word = (same: boolean | null): string =>
      same === null ? 'not known to be the same' : same ? 'the same' : 'different'
    return model && cap
      ? 'It had the same model and the same cap.'
      : `Its model was ${word(model)}, and its cap was ${word(cap)}.`
  },
  controlWrite: (write: Write, path: Text): Text =>
    t`At step ${number(write.step)} it wrote ${path} in one whole call: ${number(write.outputTokens)} output tokens, ${number(write.argumentChars)} argument characters, ${number(write.writtenChars)} characters of file.`,
  controlGrowth: ({ edits, laterSteps, finalBytes }: Write): string =>
    `Over ${plural(laterSteps, 'more step')}, ${plural(edits, 'edit')} brought it to ${number(finalBytes, 'an unknown number of')} bytes.`,
  controlNoWrite: 'Its log shows no file being written.',
  chosenBy: {
    user: 'The reporter named this control.',
    cutoff: 'This control was picked from the family by its figures. The logs do not show that its task was the same.',
  },

  rules: { rule: 'Criterion', result: 'Result', observed: 'Observed' },
  ruleTitles: table(RULE_TITLES),
  statuses: table({ pass: 'pass', fail: 'fail', unknown: 'cannot be judged', 'not-applicable': 'does not apply' }),
  reasons: table({
    'no-cut': 'no response was cut',
    'no-cut-call': 'the cut held no call',
    'not-a-child': 'not a subagent',
    'not-recovered': 'the child never recovered',
    'nothing-to-tell': 'the child made up for the cut',
    stopped: 'cancelled after the cut',
    'still-open': 'the turn has not ended',
    killed: 'the harness was killed',
    damaged: 'the log is damaged',
    'calls-kept': 'each call ran or left a record',
    'complete-call-dropped': 'a complete call never ran',
    'cut-call-unrecorded': 'the model was told nothing of the cut call',
    'cut-call-ran': 'a cut call was reported as a success',
    'message-not-logged': 'the log does not hold what the model was told',
    continued: 'continued automatically',
    'not-continued': 'no request followed the cut',
    'continued-by-person': 'went on only with a new prompt',
    'woken-by-message': "went on only with another session's message",
    'too-many-continuations': 'continued past the bound',
    'settled-completed': 'recovered, and settled as completed',
    'settled-otherwise': 'recovered, yet did not settle as completed',
    'reported-as-cut': 'recovered, yet was reported as cut',
    'told-in-full': 'the report names the limit and any tool',
    'limit-not-named': 'the report does not name the limit',
    'tool-not-named': 'the report does not name the tool',
    'neither-named': 'the report names neither the limit nor the tool',
    'parent-not-read': "the parent's log was not read",
    'cut-unlogged': 'the log does not hold what was cut',
    'child-not-read': "the subagent's log was not read",
    'no-report': "the parent's log holds no report",
    'nothing-dropped': 'no deliverable was dropped',
    recovered: 'delivered later',
    lost: 'nothing later delivered the call',
    partial: 'only a part of the call was delivered',
    'delivery-unknown': 'something later may have delivered the call',
  }),

  notReplayed: (cuts: number): string =>
    `${plural(cuts, 'cut')} could not be replayed: the log does not hold what had streamed.`,
  replayIntro: 'Each recorded response was fed to a recovery engine under these policies. No model was called.',
  replay: {
    policy: 'Policy',
    recorded: 'as recorded',
    outcome: 'Outcome',
    delivered: 'Delivered in the turn',
    requests: 'Requests',
    outputTokens: 'Output tokens',
    discardedTokens: 'Thrown away',
    durationMs: 'Model minutes',
    basis: 'Basis',
  },
  subjects: table({ cut: 'Cut responses:', failure: 'Stalls, pauses and overflows, each owed one response:' }),
  bases: table({ recorded: 'recorded', witnessed: 'witnessed', assumed: 'assumed' }),
  assumptions: {
    estimated: 'A tilde marks an estimate: the model is assumed to follow what it is told, at its recorded pace.',
    assumed: 'Assumed: the log ends at the cut, so the full size of the work is a default, not a measurement.',
    silence: 'Assumed: the harness gave up on a silence sooner than the policy would, so it is taken to have lasted.',
    succeeds: 'A complete call that never ran is assumed to succeed.',
    witnessed: 'Witnessed: the file was written later, which gives its size.',
    escalate: 'With escalation, the logged cap is taken for a default that the model allows to be raised.',
  },

  excerpts: { title: 'Title', prompt: 'Prompt', error: 'Error', end: 'Last lines before the cut' },
  session: {
    outcome: 'Outcome',
    period: 'Active',
    responses: 'Responses',
    output: 'Output tokens',
    parent: 'Parent',
    findings: 'Findings',
    damaged: 'damaged',
  },
  reproduce: (version: Text, logs: number): Text =>
    t`Made by ${version} from ${plural(logs, 'log')}, with LOGS set to their folder. evidence.json gives the length and SHA-256 of each, and the second command checks every figure against them.`,
  privacy:
    'From the logs, this holds only ids, model and tool names, error codes, subagent labels and project-relative paths.',
  standIns:
    'From the logs, this holds only generated ids and public names. Labels, paths and other names are numbered stand-ins.',
  withContent: 'This holds excerpts from the logs. Known forms of secret are masked: read it before you post it.',

  charts: {
    budget: 'Output of each cut response, against its cap',
    limits: 'Share of the cap against share of the window, for each response',
    outcomes: 'How the last turn of each session ended',
    timeline: 'When each session was active, and when it was cut',
    reasoning: 'Reasoning',
    rest: 'Arguments and text',
    unsplit: 'Output, not split',
    control: 'Control',
    cap: 'Cap',
    tokens: 'Output tokens',
    windowAxis: 'Context window used by the prompt',
    capAxis: 'Output cap used',
    cut: 'Cut',
    notCut: 'Not cut',
  },
  limitsNote: 'A cut at the top left hit the output cap with room to spare. One at the right ran out of context.',
}

export type Words = typeof EN
