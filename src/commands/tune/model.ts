// What each output cap and idle timeout would have done to the responses of one model.
import { modelRowOf } from '../../engine/model-table.js'
import { dsh } from '../../harnesses/dsh/index.js'
import { mostSummaryTokens, summaryCapOf } from '../../harnesses/dsh/settings/compaction.js'
import type { CapBounds, Home } from '../../harnesses/dsh/settings/home.js'
import { DEFAULT_CAP, releaseOf } from '../../harnesses/dsh/settings/keys.js'
import { loggedSummaryCap } from '../../harnesses/dsh/settings/logged.js'
import { disprovesWindow } from '../../session/cut.js'
import { sumOf } from '../../session/group.js'
import { isoTime } from '../../session/time.js'
import {
  CANDIDATE_CAPS,
  CANDIDATE_TIMEOUTS_MS,
  adviseCap,
  adviseIdle,
  adviseSummary,
  type CapAdvice,
  type CapFacts,
  type IdleAdvice,
  type IdleFacts,
  type SummaryAdvice,
  type SummaryFacts,
} from './advice.js'
import type { Observed, Response, Route, Stall } from './collector.js'
import { cutShares, type CutShare, type Size } from './sizes.js'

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
  /** Those of the cuts in which the model was repeating itself, which no cap is raised for. */
  loopCuts: number
  /** Those of the cuts that the context window made, which no cap would prevent. */
  windowCuts: number
  contextWindow: number | null
  /** As the harness was told it, which its compaction goes by. */
  declaredWindow: number | null
  /** Of the latest log. */
  formatVersion: number
  cap: CapFacts & {
    candidates: CapCandidate[]
    advice: CapAdvice
    /** The harness's default, if a cut calls for more and nothing known speaks against that much. */
    betterDefault: number | null
  }
  idle: IdleFacts & { candidates: TimeoutCandidate[]; advice: IdleAdvice }
  summary: SummaryFacts & { advice: SummaryAdvice }
  /** When the logs last showed each limit at work. */
  seenAt: Record<'cap' | 'idle' | 'summary', string | null>
}

const largestOf = (values: readonly (number | null)[]): number | null =>
  values.reduce((most, value) => (value !== null && (most === null || value > most) ? value : most), null)

export const latestOf = <Item extends { time: number | null }>(items: readonly Item[]): Item | undefined =>
  items.reduce<Item | undefined>((last, item) => ((item.time ?? 0) >= (last?.time ?? 0) ? item : last), undefined)

const cutByCap = ({ cut, isLoop }: Response): boolean =>
  !isLoop && (cut === 'output-cap' || cut === 'masked-truncation')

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
  route: Route,
  bounds: CapBounds | null,
  refusals: Observed['refusals'],
): ModelTuning['cap'] {
  const { cap = null, contextWindow = null, time = null } = latestOf(responses) ?? {}
  const refusal = latestOf(refusals.filter((one) => (one.time ?? Infinity) >= (time ?? 0)))
  const current = refusal?.refused ?? cap
  const ceiling = ceilingOf(responses, route.model, contextWindow)
  const most = bounds?.mostTokens ?? Infinity
  const sizes = responses.flatMap(sizeOf)
  const rooms = responses.flatMap(({ promptTokens, contextWindow: window }) =>
    promptTokens === null || window === null ? [] : window - promptTokens,
  )
  const crowdedAt = (cap: number): number => sumOf(rooms, (room) => Number(room < cap))
  const facts: CapFacts = {
    current,
    largest: largestOf(responses.map(({ cut, outputTokens }) => (cut ? null : outputTokens))),
    cutAt: largestOf(responses.filter(cutByCap).map(({ cap, outputTokens }) => cap ?? outputTokens)),
    ceiling: most < (ceiling?.tokens ?? Infinity) ? { tokens: most, source: 'compaction' } : ceiling,
    afterRefusal: refusal?.cap ?? null,
    measured: sizes.length,
    crowded: current === null ? 0 : crowdedAt(current),
  }
  const least = adviseCap(facts)
  const believed = modelRowOf(route.model ?? '')?.outputLimit
  const allowed = Math.min(believed ?? Infinity, facts.ceiling?.tokens ?? 0)
  const hasDefault = route.harness === dsh.name && route.piAiRoute === null
  const isBetter = least.reason === 'cut' && least.value! <= DEFAULT_CAP && allowed >= DEFAULT_CAP
  const betterDefault = hasDefault && isBetter && crowdedAt(DEFAULT_CAP) === 0 ? DEFAULT_CAP : null
  const advice: CapAdvice =
    betterDefault && believed && bounds?.takesDefault
      ? { action: 'raise', value: betterDefault, reason: 'default' }
      : least
  const usual = CANDIDATE_CAPS.filter((cap) => cap < (contextWindow ?? Infinity))
  const caps = [...new Set([...usual, current, advice.value])].filter((cap) => cap !== null).sort((a, b) => a - b)
  const candidates = cutShares(sizes, caps).map((share, index) => {
    const cap = caps[index]!
    return { cap, ...share, crowded: rooms.length === 0 ? null : crowdedAt(cap) }
  })
  return { ...facts, candidates: sizes.length === 0 ? [] : candidates, advice, betterDefault }
}

const latestTimeout = (stalls: readonly Stall[]): Stall | undefined =>
  latestOf(stalls.filter(({ timeoutMs }) => timeoutMs !== null))

function idleTuning(responses: readonly Response[], stalls: readonly Stall[]): ModelTuning['idle'] {
  const silences = responses.flatMap(({ silenceMs }) => silenceMs ?? [])
  const facts: IdleFacts = {
    timed: silences.length,
    longestMs: largestOf(silences) || null,
    stalls: stalls.length,
    currentMs: latestTimeout(stalls)?.timeoutMs ?? null,
    measured: latestTimeout(stalls)?.isNamed === false,
  }
  const advice = adviseIdle(facts)
  const advised = advice.action === 'keep' ? [] : [advice.value!]
  const timeouts = silences.length === 0 ? [] : [...new Set([...CANDIDATE_TIMEOUTS_MS, ...advised])]
  const candidates = timeouts.map((timeoutMs) => ({
    timeoutMs,
    killed: sumOf(silences, (ms) => Number(ms >= timeoutMs)),
    savedMs: sumOf(stalls, ({ silenceMs }) => Math.max(0, (silenceMs ?? 0) - timeoutMs)),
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

async function summaryTuning(
  cuts: Observed['summaryCuts'],
  { route, formatVersion }: Observed,
  ceiling: number | null,
  home: Home | undefined,
): Promise<ModelTuning['summary']> {
  const facts: SummaryFacts = { cuts: cuts.length, current: null, source: null, ceiling }
  const latest = latestOf(cuts)
  if (latest) {
    const logged = await loggedSummaryCap(latest.file, latest.line)
    const known = logged ?? home?.summaryCap(route) ?? null
    facts.current = known ?? summaryCapOf(releaseOf(formatVersion))
    facts.source = logged !== null ? 'log' : known !== null ? 'settings' : 'assumed'
  }
  return { ...facts, advice: adviseSummary(facts) }
}

/** `group` holds one route's sessions, and `home` the settings that they lie beside. */
export async function tuningOf(group: readonly Observed[], home: Home | undefined): Promise<ModelTuning> {
  const last = latestOf(group)!
  const { route, declaredWindow, formatVersion } = last
  const responses = withRealWindows(group)
  const stalls = group.flatMap((observed) => observed.stalls)
  const summaryCuts = group.flatMap((observed) => observed.summaryCuts)
  const latest = latestOf(responses)
  const contextWindow = latest?.contextWindow ?? null
  const cap = capTuning(
    responses,
    route,
    home?.capBounds(route, latest?.cap ?? null, declaredWindow) ?? null,
    group.flatMap(({ refusals }) => refusals),
  )
  const limit = ceilingOf(responses, route.model, contextWindow)?.tokens ?? Infinity
  const summaryLimit = Math.min(limit, mostSummaryTokens(contextWindow ?? Infinity))
  const timeOf = (item?: { time: number | null }): string | null => isoTime(item?.time ?? null)
  return {
    ...route,
    responses: responses.length,
    cuts: responses.filter(({ cut }) => cut !== null).length,
    loopCuts: responses.filter(({ cut, isLoop }) => cut !== null && isLoop).length,
    windowCuts: responses.filter(({ cut }) => cut === 'window-filled').length,
    contextWindow,
    declaredWindow,
    formatVersion,
    cap,
    idle: idleTuning(responses, stalls),
    summary: await summaryTuning(summaryCuts, last, summaryLimit < Infinity ? summaryLimit : null, home),
    seenAt: { cap: timeOf(latest), idle: timeOf(latestTimeout(stalls)), summary: timeOf(latestOf(summaryCuts)) },
  }
}
