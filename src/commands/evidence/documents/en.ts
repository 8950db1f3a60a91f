// Evidence in English. Other languages have the same entries.
import { characters, number, plural } from '../../../session/format.js'
import type { EvidenceControl } from '../schema.js'
import { t, type Text } from './blocks.js'
import { EN_CODES } from './en-codes.js'

export type Write = NonNullable<EvidenceControl['write']>

/** For a figure that is already in words, such as "at least 1". */
const noun = (figure: string, one: string, many: string = `${one}s`): string =>
  /(?:^|[ ≥])1$/.test(figure) ? one : many
const counted = (count: number | null, one: string): string =>
  count === null ? `an unknown number of ${one}s` : plural(count, one)
const among = (some: number, all: number): string =>
  some === all ? plural(all, 'session') : `${number(some)} of ${plural(all, 'session')}`
const list = (items: readonly string[]): string => new Intl.ListFormat('en-GB').format(items)

export const EN = {
  ...EN_CODES,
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
  list,
  count: (count: number, thing: string): string => plural(count, thing),
  limits: { cap: 'the output-token cap', server: "the server's own limit", window: 'the context window' },
  cutTitle: (limits: string, cuts: number): string =>
    `${limits.replace(/^t/, 'T')} cut ${plural(cuts, 'response')} short`,
  alsoFailed: (failed: number): string => `, and ${plural(failed, 'request')} failed`,
  failedTitle: (failed: number, affected: number, sessions: number): string =>
    `${plural(failed, 'model request')} failed in ${among(affected, sessions)}`,
  faultTitle: (faults: number, affected: number, sessions: number): string =>
    `${plural(faults, 'fault')} in ${among(affected, sessions)}`,
  cleanTitle: (sessions: number, partly: boolean): string =>
    `No fault was found in ${partly ? 'what could be read of ' : ''}${plural(sessions, 'session')}`,
  lostTitle: (things: string): string => `${things} lost`,
  headings: {
    summary: 'Summary',
    losses: 'Lost work',
    behaviour: 'Expected and actual behaviour',
    drill: 'How to reproduce it',
    setup: 'Environment',
    impact: 'Impact',
    limits: 'Which limit was it?',
    others: 'Other findings',
    findings: 'Findings',
    family: 'Outcomes and timeline',
    control: 'Control',
    replay: 'Replay',
    excerpts: 'Excerpts',
    sessions: 'Sessions',
    reproduce: 'How to check these figures',
  },
  setup: { harness: 'Harness', model: 'Model', cap: 'Output cap', window: 'Context window', period: 'Period' },
  versionFrom: { user: 'as stated by the reporter', none: 'version not recorded', format: 'log format' },
  tiles: {
    cut: (figure: string): string => `${noun(figure, 'session')} cut`,
    affected: (figure: string): string => `${noun(figure, 'session')} affected`,
    lost: (figure: string, thing: string): string => `${noun(figure, thing)} lost`,
    wastedTokens: (figure: string): string => `${noun(figure, 'output token')} wasted`,
    minutes: (): string => 'minutes wasted',
    sessions: (figure: string): string => noun(figure, 'session'),
    responses: (figure: string): string => noun(figure, 'response'),
    tokens: (figure: string): string => noun(figure, 'output token'),
    failed: (figure: string): string => noun(figure, 'failed request'),
    faults: (figure: string): string => `${noun(figure, 'fault')} found`,
    ended: (figure: string): string => `${noun(figure, 'turn')} ended by a fault`,
  },

  read: (responses: number, sessions: number): string =>
    `${plural(responses, 'response')} in ${plural(sessions, 'session')} ${responses === 1 ? 'was' : 'were'} read, and no fault was found.`,
  cutSessions: (cuts: number, affected: number, sessions: number): string =>
    `${plural(cuts, 'response was', 'responses were')} cut short in ${among(affected, sessions)}.`,
  lost: (things: string, count: number, attempts: number): string =>
    `${things} ${count === 1 ? 'was' : 'were'} lost, in ${plural(attempts, 'attempt')}.`,
  mayBeLost: (things: string): string => `The logs do not show what became of ${things}.`,
  recovered: (calls: number): string => `${plural(calls, 'cut call was', 'cut calls were')} made good later.`,
  dropped: (calls: number, fates: string): string =>
    `${plural(calls, 'tool call')} did not run to success${fates && ` (${fates})`}.`,
  cost: (tokens: string, minutes: string | null): string =>
    `That wasted ${tokens} ${noun(tokens, 'output token')}${minutes === null ? '' : ` and ${minutes} minutes`}.`,
  notTheCap: (percent: string | null): string =>
    `The context window was the cause${percent === null ? '' : `: the prompt alone took at least ${percent} of it`}. A higher output cap would not help.`,
  byWindow: (cuts: number): string => `The context window, and not the output cap, caused ${number(cuts)} of the cuts.`,
  notTheWindow: (percent: string): string =>
    `The output limit was the cause, not the context window: the window was at most ${percent} full at any cut.`,
  told: (count: number, said: Text): Text =>
    t`After ${count === 1 ? '' : 'each of '}${plural(count, 'cut')}, the parent was told ${said}.`,
  redispatched: (count: number): string =>
    `The same work then went to ${plural(count, 'new subagent')}, and was cut again.`,
  endedTurns: (turns: number): string =>
    turns === 0 ? 'No turn ended for that reason.' : `That ended ${plural(turns, 'turn')}.`,
  alsoLogged: 'Also logged',
  simulatedNote: (count: number): string =>
    `${plural(count, 'session is', 'sessions are')} simulated: written by a replay, not by a harness or a model.`,
  unreadNote: (logs: number): string => `${plural(logs, 'log')} could not be read in full, so the counts may be low.`,
  unexplainedNote: (sessions: number): string =>
    `${plural(sessions, 'session')} ended in an error or at a limit, and no response in the logs shows why.`,
  childNote: 'A parent was told that a subagent hit a limit, and no log that was read shows that cut.',
  relativesNote: 'Part of a family was not read, and may have delivered what is counted as lost.',

  losses: { work: 'Work', state: 'State', chars: 'Characters in the log', attempts: 'Attempts' },
  noPath: 'no path streamed',
  otherFiles: (files: number): string => `and ${plural(files, 'more file')}`,
  more: (count: number): string => `${number(count)} more`,
  behaviour: { expected: 'Expected', actual: 'Actual' },
  endedTurn: 'ended the turn',
  didNotEnd: 'did not end the turn',
  afterAttempts: (attempts: number): string => `, after up to ${plural(attempts, 'attempt')}`,
  drillIntro: (version: Text): Text =>
    t`With ${version} and the harness installed, this needs no API key and no private log. A scripted model on localhost plays the fault to the real harness, and the command exits with 1 if the harness mishandles it.`,
  noPreset: 'Put the command that starts the harness in place of HARNESS.',
  noDrill: (faults: Text): Text => t`No drill scenario reproduces this as the logs show it: ${faults}.`,
  mayPass:
    "The logs do not show the harness mishandling this, and the drill's model does as it is told, so the drill may pass.",
  drillUnknown: 'This evidence is from a release that did not record which drill scenario fits.',
  seen: (times: number): string => ` (${plural(times, 'time')} in the logs)`,

  impact: {
    session: 'Session',
    cut: 'Cut',
    output: 'Output tokens / cap',
    input: 'Input tokens',
    calls: 'Calls',
  },
  impactNote: 'Arguments are output less reasoning, so they include any text. Input includes cache reads.',
  split: { reasoning: 'reasoning', rest: 'arguments' },
  turnTook: (seconds: string): string => `the turn took ${seconds} s`,
  ofWindow: (percent: string): string => `${percent} of window`,
  place: (turn: string, step: string): string => `turn ${turn}, step ${step}`,
  attempt: (attempt: number): string => `, attempt ${attempt}`,
  line: (line: number): string => `log line ${line}`,
  inferred: 'inferred',
  silence: (seconds: string): string => `silent for ${seconds} s`,
  longestSilence: (seconds: string): string => `Longest silence: ${seconds} s`,
  turnWentOn: 'the turn went on',
  characters,
  call: { complete: 'complete', open: 'not complete', ran: 'ran', outside: 'a path outside the project' },
  shrunk: 'at under half the size that had streamed',
  shownOf: (shown: number, all: number): string =>
    `${number(shown)} of ${number(all)} ${shown === 1 ? 'is' : 'are'} shown; evidence.json has them all.`,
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
    t`At step ${number(write.step)} it wrote ${path} in one whole call: ${counted(write.outputTokens, 'output token')}, ${counted(write.argumentChars, 'argument character')}, ${plural(write.writtenChars, 'character')} of file.`,
  controlGrowth: ({ edits, laterSteps, finalBytes }: Write): string =>
    `Over ${plural(laterSteps, 'more step')}, ${plural(edits, 'edit')} brought it to ${counted(finalBytes, 'byte')}.`,
  controlNoWrite: 'Its log shows no file being written.',
  chosenBy: {
    user: 'The reporter named this control.',
    cutoff: 'This control was picked from the family by its figures. The logs do not show that its task was the same.',
  },

  notReplayed: (cuts: number): string =>
    `${plural(cuts, 'cut')} could not be replayed: the log does not hold what had streamed.`,
  replayIntro: 'Each recorded response was fed to a recovery engine under these policies. No model was called.',
  replay: {
    policy: 'Policy',
    recorded: 'as recorded',
    outcome: 'Outcome',
    delivered: 'Attempts delivered',
    requests: 'Requests',
    outputTokens: 'Output tokens',
    discardedTokens: 'Thrown away',
    durationMs: 'Model minutes',
    basis: 'Basis',
  },
  failurePolicy: (idleSeconds: number, retries: number): string =>
    `gives up on a silence after ${number(idleSeconds)} s, and retries up to ${plural(retries, 'time')}.`,
  assumes: 'What these figures assume:',
  assumptions: {
    alone: 'Each attempt is replayed alone, to the end of its turn, so a file that was tried twice counts twice here.',
    minutes: 'Model minutes are the waits for responses; the wasted minutes above cover whole turns.',
    compaction: (percent: number): string => `A compaction is assumed to leave ${percent}% of the prompt, at no cost.`,
    estimated: 'A tilde marks an estimate: the model is assumed to follow what it is told, at its recorded pace.',
    assumed:
      'Assumed: the log ends at the cut, so the full size is taken to be twice what streamed, and at least a quarter of a response.',
    silence: 'Assumed: the harness gave up on a silence sooner than the policy would, so it is taken to have lasted.',
    succeeds: 'A complete call that never ran is assumed to succeed.',
    witnessed: 'Witnessed: the file was written later, which gives its size.',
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
  faultless: (sessions: number): string => `${plural(sessions, 'session')} with no fault`,
  countsCalls: 'These lines count each attempt at a file as a call:',
  reproduce: (version: Text, logs: number): Text =>
    t`Made by ${version} from ${plural(logs, 'log')}, with LOGS set to ${logs === 1 ? 'its' : 'their'} folder. evidence.json gives each log's length and SHA-256, and the second command checks every figure against the logs.`,
  privacy:
    'From the logs, this holds only ids, model and tool names, error codes, subagent labels and project-relative paths.',
  standIns:
    'From the logs, this holds only generated ids and public names. Labels, paths and other names are numbered stand-ins.',
  withContent: 'This holds excerpts from the logs. Known forms of secret are masked: read it before you post it.',

  charts: {
    budget: 'Output of each cut response, against its cap',
    limits: 'Share of the cap against share of the window, for each response',
    outcomes: 'How the last turn of each session ended',
    timeline: 'When each session was active',
    reasoning: 'Reasoning',
    unsplit: ', with any reasoning',
    control: 'Control',
    cap: 'Cap',
    tokens: 'Output tokens',
    windowAxis: 'Context window used by the prompt',
    capAxis: 'Output cap used',
    notCut: 'Not cut',
    faultless: (sessions: number): string => `${number(sessions)} with no fault`,
  },
  causes: { cap: 'Cut by the cap', window: 'Cut by the window', error: 'Error or other fault' },
  limitsNote: 'A cut at the top left hit the output cap with room to spare. One at the right ran out of context.',
}

export type Words = typeof EN
