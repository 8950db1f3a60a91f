// What each output cap and idle timeout would have done to the responses in a user's own logs.
import { modelRowOf } from '../engine/model-table.js'
import { disprovesWindow } from '../session/cut.js'
import { groupBy } from '../session/group.js'
import type { Problem } from '../session/session.js'
import { cutShares, type CutShare, type Size } from './sizes.js'
import { survey, type SurveyOptions } from './survey.js'
import { CANDIDATE_CAPS, CANDIDATE_TIMEOUTS_MS, adviseCap, adviseIdle } from './tune-advice.js'
import type { CapAdvice, CapFacts, IdleAdvice, IdleFacts } from './tune-advice.js'
import { TuneFold, type Observed, type Response, type Route, type Stall } from './tune-fold.js'

export interface CapCandidate extends CutShare {
  /** Also the tokens that each request reserves. */
  cap: number
  /** Requests whose prompt left less room in the window than this; null if no window is logged. */
  crowded: number | null
}

export interface TimeoutCandidate {
  timeoutMs: number
  /** Responses that finished after a silence this long. Keep-alives, which are not logged, may save some. */
  killed: number
  /** How much sooner the stalls would have ended, in all. */
  savedMs: number
}

export interface ModelTuning extends Route {
  responses: number
  cuts: number
  /** Those of the cuts that the context window made, which no cap would prevent. */
  windowCuts: number
  contextWindow: number | null
  cap: CapFacts & { candidates: CapCandidate[]; advice: CapAdvice }
  idle: IdleFacts & { candidates: TimeoutCandidate[]; advice: IdleAdvice }
}

export interface Tuning {
  schema: 'cutoff.tune/1'
  /** The most used first. */
  models: ModelTuning[]
  problems: Problem[]
}

const largestOf = (values: readonly (number | null)[]): number | null =>
  values.reduce((most, value) => (value !== null && (most === null || value > most) ? value : most), null)

const latestOf = <Item extends { time: number | null }>(items: readonly Item[]): Item | undefined =>
  items.reduce<Item | undefined>((last, item) => ((item.time ?? 0) >= (last?.time ?? 0) ? item : last), undefined)

const cutByCap = ({ cut }: Response): boolean => cut === 'output-cap' || cut === 'masked-truncation'

/** A response cut by its cap wanted more than that cap, even if it stopped a few tokens short. */
const reached = (response: Response): number | null =>
  largestOf([response.outputTokens, cutByCap(response) ? response.cap : null])

/** Without usage only a cut has a size, and counting those alone would overstate their share. */
const sizeOf = (response: Response): Size[] =>
  response.outputTokens === null ? [] : [{ tokens: reached(response)!, cut: response.cut !== null }]

function ceilingOf(
  responses: readonly Response[],
  model: string | null,
  contextWindow: number | null,
): CapFacts['ceiling'] {
  const most = largestOf(responses.map(({ outputTokens }) => outputTokens))
  const server = largestOf(responses.map(({ cut, outputTokens }) => (cut === 'server-cap' ? outputTokens : null)))
  // A limit that other responses passed is not the server's for good.
  if (server !== null && most !== null && most <= server * 1.01) return { tokens: server, source: 'server' }
  const half = contextWindow === null ? Infinity : Math.floor(contextWindow / 2)
  const believed = modelRowOf(model ?? '')?.outputLimit ?? Infinity
  // The table is only a belief, which a higher cap that was accepted disproves.
  const accepted = largestOf(responses.map(({ cap, outputTokens }) => cap ?? (outputTokens ?? 0) * 0.99)) ?? 0
  if (believed < half && believed >= accepted) return { tokens: believed, source: 'model' }
  return contextWindow === null ? null : { tokens: half, source: 'window' }
}

function capTuning(
  responses: readonly Response[],
  model: string | null,
  latest: Response | undefined,
): ModelTuning['cap'] {
  const { cap: current = null, contextWindow = null } = latest ?? {}
  const sizes = responses.flatMap(sizeOf)
  const rooms = responses.flatMap(({ promptTokens, contextWindow: window }) =>
    promptTokens === null || window === null ? [] : window - promptTokens,
  )
  const crowdedAt = (cap: number): number => rooms.reduce((count, room) => count + Number(room < cap), 0)
  const facts: CapFacts = {
    current,
    largest: largestOf(responses.map(({ cut, outputTokens }) => (cut ? null : outputTokens))),
    cutAt: largestOf(responses.filter(cutByCap).map(({ cap, outputTokens }) => cap ?? outputTokens)),
    ceiling: ceilingOf(responses, model, contextWindow),
    measured: sizes.length,
    crowded: current === null ? 0 : crowdedAt(current),
  }
  const advice = adviseCap(facts)
  const usual = CANDIDATE_CAPS.filter((cap) => cap < (contextWindow ?? Infinity))
  const caps = [...new Set([...usual, current, advice.value])].filter((cap) => cap !== null).sort((a, b) => a - b)
  const candidates = cutShares(sizes, caps).map((share, index) => {
    const cap = caps[index]!
    return { cap, ...share, crowded: rooms.length === 0 ? null : crowdedAt(cap) }
  })
  return { ...facts, candidates: sizes.length === 0 ? [] : candidates, advice }
}

function idleTuning(responses: readonly Response[], stalls: readonly Stall[]): ModelTuning['idle'] {
  const silences = responses.flatMap(({ silenceMs }) => silenceMs ?? [])
  const facts: IdleFacts = {
    timed: silences.length,
    longestMs: largestOf(silences) || null,
    stalls: stalls.length,
    currentMs: latestOf(stalls.filter(({ timeoutMs }) => timeoutMs !== null))?.timeoutMs ?? null,
  }
  const advice = adviseIdle(facts)
  const advised = advice.action === 'keep' ? [] : [advice.value!]
  const timeouts = silences.length === 0 ? [] : [...new Set([...CANDIDATE_TIMEOUTS_MS, ...advised])]
  const candidates = timeouts.map((timeoutMs) => ({
    timeoutMs,
    killed: silences.reduce((count, ms) => count + Number(ms >= timeoutMs), 0),
    savedMs: stalls.reduce((sum, { silenceMs }) => sum + Math.max(0, (silenceMs ?? 0) - timeoutMs), 0),
  }))
  return { ...facts, candidates, advice }
}

/** A server's own word on its window beats the declared one, and neither stands once a larger prompt has succeeded. */
function withRealWindows(group: readonly Observed[]): Response[] {
  const responses = group.flatMap((observed) => observed.responses)
  const stated = largestOf(group.flatMap(({ statedWindows }) => statedWindows))
  const largestPrompt = largestOf(responses.map(({ promptTokens }) => promptTokens)) ?? 0
  const disproved = new Set(
    responses.flatMap(({ promptTokens, contextWindow }) =>
      contextWindow !== null && disprovesWindow(promptTokens ?? 0, contextWindow) ? contextWindow : [],
    ),
  )
  for (const response of responses) {
    if (stated !== null && stated >= largestPrompt) response.contextWindow = stated
    else if (disproved.has(response.contextWindow ?? 0)) response.contextWindow = null
  }
  return responses
}

function tuningOf(group: readonly Observed[]): ModelTuning {
  const { route } = group[0]!
  const responses = withRealWindows(group)
  const latest = latestOf(responses)
  return {
    ...route,
    responses: responses.length,
    cuts: responses.filter(({ cut }) => cut !== null).length,
    windowCuts: responses.filter(({ cut }) => cut === 'window-filled').length,
    contextWindow: latest?.contextWindow ?? null,
    cap: capTuning(responses, route.model, latest),
    idle: idleTuning(
      responses,
      group.flatMap((observed) => observed.stalls),
    ),
  }
}

/** Weighs caps and idle timeouts for each model in the logs under `paths`. */
export async function tune(paths: readonly string[] = [], options: SurveyOptions = {}): Promise<Tuning> {
  const { selected, problems } = await survey(paths, options, (_, header) => new TuneFold(header))
  const wanted = options.model?.toLowerCase() ?? ''
  const observed = selected
    .flatMap(({ sink }) => sink.observed)
    .filter(({ route }) => (route.model ?? '').toLowerCase().includes(wanted))
  const models = [...groupBy(observed, ({ route }) => JSON.stringify(route)).values()].map(tuningOf)
  return { schema: 'cutoff.tune/1', models: models.sort((a, b) => b.responses - a.responses), problems }
}
