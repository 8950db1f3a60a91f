import { dsh } from '../../harnesses/dsh/index.js'
import { COMPACTION, DEFAULT_IDLE_MS } from '../../harnesses/dsh/settings/keys.js'
import { harnessNamed } from '../../harnesses/index.js'
import type { Page } from '../../output/page.js'
import { addTable } from '../../output/table.js'
import { BLANK, duration, number, percent, plural, safe } from '../../session/format.js'
import { ENOUGH_RESPONSES, type Advice } from './advice.js'
import { LEAST_SILENCE_MS } from './collector.js'
import type { Tuning } from './index.js'
import type { CapCandidate, ModelTuning } from './model.js'
import { addRecommendations, modelName } from './render-settings.js'

const seconds = (ms: number): string => `${ms < 10_000 ? ms / 1000 : number(ms / 1000)} s`

/** A share that is not nothing never reads as 0.0%. */
const share = (part: number, whole: number): string =>
  part > 0 && part < whole / 1000 ? '<0.1%' : percent(part, whole)

function mark(value: number, current: number | null, { action, value: advised }: Advice<unknown>): string {
  return value === current ? 'now' : action !== 'keep' && value === advised ? 'advised' : ''
}

export function addTuning(page: Page, all: Tuning): void {
  const { models } = all
  if (models.length === 0) return page.text('No response passes the filters, so there is nothing to tune from.')
  const hasHomes = new Set(models.map(({ home }) => home)).size > 1
  for (const tuning of models) {
    const { model, harness, provider, home, simulated, responses, cuts, idle, summary } = tuning
    const source = safe([harness, provider, hasHomes && home, simulated && 'simulated'].filter(Boolean).join(', '))
    page.heading(
      `${modelName(model)} (${source}): ${plural(responses, 'response')}, ${number(cuts)} cut, ${plural(idle.stalls, 'stall')}`,
    )
    addCaps(page, tuning)
    addTimeouts(page, tuning)
    if (summary.cuts === 0) continue
    page.gap()
    page.text(summaryAdvice(summary))
  }
  addRecommendations(page, all)
}

function wouldCut({ least, most, share: estimate }: CapCandidate, measured: number): string[] {
  if (least === most) return [share(least, measured), number(least)]
  return [estimate === null ? 'cannot tell' : `~${share(estimate, 1)}`, `${number(least)} to ${number(most)}`]
}

function addCaps(page: Page, { cap, contextWindow, responses, windowCuts, loopCuts }: ModelTuning): void {
  const { candidates, measured, current, advice } = cap
  page.gap()
  if (candidates.length > 0) {
    const titles = ['Cap', 'Would cut', 'Responses', 'Reserves of window', 'No room']
    addTable(
      page,
      [...titles.map((title, index) => ({ title, right: true, spare: Math.max(0, index - 2) })), { title: 'Note' }],
      candidates.map((candidate) => [
        number(candidate.cap),
        ...wouldCut(candidate, measured),
        percent(candidate.cap, contextWindow, BLANK),
        number(candidate.crowded, BLANK),
        mark(candidate.cap, current, advice),
      ]),
    )
    const notes = [
      candidates.some(({ least, most }) => least !== most) &&
        'A cut response is only a lower bound on size, hence the ranges; ~ is estimated.',
      'No room: requests whose prompt and that cap would not both fit the window.',
      measured < responses && `Left out: ${plural(responses - measured, 'response')} with no usage.`,
    ]
    page.text(page.style.dim(notes.filter(Boolean).join(' ')))
  }
  page.text(capAdvice(cap))
  if (cap.betterDefault !== null && advice.reason !== 'default')
    page.text(
      `Deleting maxTokens, wherever it is set, gives DSH's default of ${number(cap.betterDefault)}. That is the better value on DeepSeek's own API; another server may refuse it.`,
    )
  if (loopCuts > 0)
    page.text(`In ${plural(loopCuts, 'cut response')} the model was repeating itself, so no cap is raised for that.`)
  if (windowCuts > 0)
    page.text(`The context window cut ${plural(windowCuts, 'response')}, which no cap prevents: compact sooner.`)
}

const CEILINGS = {
  server: 'the server cuts responses at',
  model: "this model's limit is believed to be",
  window: 'half the window is',
  compaction: 'under its present headroomTokens, compaction has no room with a cap above',
}

function capAdvice({ advice, largest, cutAt, ceiling, crowded }: ModelTuning['cap']): string {
  const value = number(advice.value)
  const whole = largest === null ? '' : `largest whole response took ${plural(largest, 'token')}`
  const limit = ceiling && `${CEILINGS[ceiling.source]} ${number(ceiling.tokens)}`
  switch (advice.reason) {
    case 'cut':
      return `Raise the cap to ${value}${advice.value === ceiling?.tokens ? ` (${limit})` : ', if the model allows it'}. A cap of ${number(cutAt)} cut work whose full size the logs do not show, so they cannot tell whether this is enough. Ask for large files in pieces too.`
    case 'default':
      return `Raise the cap to DSH's default of ${value}, which the model is believed to allow and every request had room for. A cap of ${number(cutAt)} cut work whose full size the logs do not show.`
    case 'near':
      return `Raise the cap to ${value}, if the model allows it: the ${whole}, which leaves too little to spare.`
    case 'ceiling':
      return `Do not raise the cap: ${limit}. Ask for large files in pieces${ceiling?.source === 'compaction' ? `, or first lower headroomTokens in your agent preset's ${COMPACTION}` : ''}.`
    case 'refused':
      return `Lower the cap to ${value}: the provider refused the present one as too high.`
    case 'crowded':
      return `Lower the cap to ${value}: the ${whole}, and the window had no room for the present cap in ${plural(crowded, 'request')}.`
    case 'fits':
      return `Keep the cap at ${value}${whole && `: the ${whole}`}${cutAt === null ? '' : `. The cuts came under a lower cap, ${number(cutAt)} at most`}.`
    case 'not-logged':
      return `No advice on the cap: the logs do not show ${whole ? `what it is now. The ${whole}` : 'the size of any whole response'}.`
  }
}

const SOURCES = { log: 'as logged', settings: 'going by the settings', assumed: 'the default, assumed' }

function summaryAdvice({ advice, cuts, current, source, ceiling }: ModelTuning['summary']): string {
  const cause = `${plural(cuts, 'compaction summary', 'compaction summaries')} hit the summary's own cap, maxTokens in ${COMPACTION}: ${number(current)} (${SOURCES[source!]}).`
  return advice.action === 'raise'
    ? `${cause} Raise it to ${number(advice.value)}.`
    : `${cause} The window and the model have room for no more than ${number(ceiling)}, so compact sooner, with a lower thresholdRatio there.`
}

function addTimeouts(page: Page, { idle, harness }: ModelTuning): void {
  const { candidates, timed, stalls, currentMs, advice } = idle
  page.gap()
  if (candidates.length > 0) {
    addTable(
      page,
      [
        ...['Idle timeout', 'Would kill', 'Responses', 'Stall time saved'].map((title) => ({ title, right: true })),
        { title: 'Note' },
      ],
      candidates.map(({ timeoutMs, killed, savedMs }) => [
        seconds(timeoutMs),
        share(killed, timed),
        number(killed),
        stalls === 0 || savedMs === 0 ? 'none' : duration(savedMs),
        mark(timeoutMs, currentMs, advice),
      ]),
    )
    const notes = [
      candidates.some(({ killed }) => killed > 0) && 'Keep-alives, which are not logged, may save some of these.',
      stalls > 0 && 'A stall is only a lower bound: it may have been a healthy silence that was ended early.',
    ].filter(Boolean)
    if (notes.length > 0) page.text(page.style.dim(notes.join(' ')))
  }
  page.text(idleAdvice(idle, harness))
}

function idleAdvice({ advice, longestMs, stalls, timed, currentMs }: ModelTuning['idle'], harness: string): string {
  const value = seconds(advice.value ?? 0)
  const silence =
    longestMs === null
      ? `no healthy silence reached ${seconds(LEAST_SILENCE_MS)}`
      : `the longest healthy silence was ${duration(longestMs)}`
  const assumed = currentMs === null ? ' The logs do not show the present one, so the default is assumed.' : ''
  const couldBeTimed = harnessNamed(harness)?.logsChunkTimes
  switch (advice.reason === 'too-few' && !couldBeTimed ? 'not-logged' : advice.reason) {
    case 'silence':
      return `Raise the idle timeout to ${value}: ${silence}.${assumed}`
    case 'short':
      return `Raise the idle timeout to ${value}: at ${seconds(currentMs ?? 0)}, the logs cannot tell a stall from a healthy silence.${harness === dsh.name ? ` DSH's default is ${seconds(DEFAULT_IDLE_MS)}.` : ''}`
    case 'stalls':
      return `Lower the idle timeout to ${value}: ${silence}, and ${plural(stalls, 'stall')} would have ended sooner.${assumed}`
    case 'too-few':
      return `Keep the idle timeout: lowering it takes ${ENOUGH_RESPONSES} responses with chunk times, and these logs have ${number(timed)}.`
    case 'fits':
      return `Keep the idle timeout: ${silence}${stalls === 0 ? ', and nothing stalled' : ''}.`
    case 'not-logged':
      return 'No advice on the idle timeout: the logs have no chunk times.'
  }
}
