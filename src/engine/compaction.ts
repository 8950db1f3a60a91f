// Compaction: which parts of a history to give up, and in what order. It decides from sizes alone, so the same
// rules serve a live history and the replay of a logged one.
import { sumOf } from '../session/group.js'

/** One message, as compaction sees it. A `result` follows the `response` that called for it. */
export interface Sized {
  /** A `request` is the user's. `context` is anything else that was put in: a notice, an attachment, a summary. */
  kind: 'request' | 'context' | 'response' | 'result'
  tokens: number
  /** The part that the session no longer needs, such as a superseded attachment. */
  spareTokens: number
}

/** `micro` blanks old tool results, `memory` strips what is no longer needed, and only `full` asks for a summary. */
export type Layer = 'micro' | 'memory' | 'full'

/** Messages are named by their index. */
export interface CompactionPlan {
  /** The last layer that acted; null when none could free anything. */
  layer: Layer | null
  /** Results that give way to a placeholder. */
  blanked: Set<number>
  /** Messages that lose their spare part. */
  stripped: Set<number>
  /** Messages that give way to one summary, which goes first. */
  summarised: Set<number>
  /** Tokens taken out by each layer. The summary's own size is still to be added. */
  freed: Record<Layer, number>
}

/** Shares of the window. Both strategies start above `trigger`; the layers stop once the prompt is down to `target`. */
export const COMPACTION_SHARES = { trigger: 0.7, target: 0.5 } as const
export const PLACEHOLDER_TOKENS = 20
const LONG_RESULT_TOKENS = 200
/** The newest share of the history, which a summary leaves as it is. */
const KEPT_SHARE = 0.3

const emptyPlan = (): CompactionPlan => ({
  layer: null,
  blanked: new Set(),
  stripped: new Set(),
  summarised: new Set(),
  freed: { micro: 0, memory: 0, full: 0 },
})

/** Where the part that the model has yet to act on starts: its last response and all that came after. */
const liveStart = (history: readonly Sized[]): number =>
  Math.max(
    0,
    history.findLastIndex(({ kind }) => kind === 'response'),
  )

/** Frees `excessTokens` by the cheapest layers that can, or else as much as all three can. */
export function planLayered(history: readonly Sized[], excessTokens: number): CompactionPlan {
  const plan = emptyPlan()
  const { freed } = plan
  const left = history.map((message) => ({ ...message }))
  const earlier = left.slice(0, liveStart(left))
  const isEnough = (): boolean => freed.micro + freed.memory >= excessTokens
  const take = (layer: Layer, message: Sized, tokens: number): void => {
    plan.layer = layer
    freed[layer] += tokens
    message.tokens -= tokens
  }
  for (const [index, message] of earlier.entries()) {
    if (isEnough()) return plan
    if (message.kind !== 'result' || message.tokens < LONG_RESULT_TOKENS) continue
    take('micro', message, message.tokens - PLACEHOLDER_TOKENS)
    plan.blanked.add(index)
  }
  if (isEnough()) return plan
  for (const [index, message] of earlier.entries()) {
    if (message.spareTokens <= 0 || plan.blanked.has(index)) continue
    take('memory', message, message.spareTokens)
    plan.stripped.add(index)
  }
  if (isEnough()) return plan
  return withSummary(plan, left)
}

/** The baseline: summarises the oldest 70% of the history, whatever is in it. */
export const planOneShot = (history: readonly Sized[]): CompactionPlan => withSummary(emptyPlan(), history)

function withSummary(plan: CompactionPlan, history: readonly Sized[]): CompactionPlan {
  const live = liveStart(history)
  // A request with no response yet is in the live part. Otherwise the latest one is still being worked on.
  const pending = history.findLastIndex(({ kind }) => kind === 'request')
  const oldTokens = sumOf(history, ({ tokens }) => tokens) * (1 - KEPT_SHARE)
  let passed = 0
  for (const [index, { kind, tokens }] of history.slice(0, live).entries()) {
    // What is kept starts at a response or a request, so no result loses its call.
    if (passed >= oldTokens && (kind === 'response' || kind === 'request')) break
    passed += tokens
    if (index === pending) continue
    plan.layer = 'full'
    plan.summarised.add(index)
    plan.freed.full += tokens
  }
  return plan
}

/** A summary that would be no smaller than what it replaces is not worth having. */
export function withoutSummary(plan: CompactionPlan): CompactionPlan {
  const layer = plan.stripped.size > 0 ? 'memory' : plan.blanked.size > 0 ? 'micro' : null
  return { ...plan, layer, summarised: new Set(), freed: { ...plan.freed, full: 0 } }
}

/** Carries out the first two layers, and parts what is left into the messages to summarise and those to keep. */
export function applyPlan<Item>(
  history: readonly Item[],
  plan: CompactionPlan,
  edits: { blank(item: Item): Item; strip(item: Item): Item },
): { old: Item[]; kept: Item[] } {
  const parts = { old: [] as Item[], kept: [] as Item[] }
  for (const [index, item] of history.entries()) {
    const edited = plan.blanked.has(index) ? edits.blank(item) : plan.stripped.has(index) ? edits.strip(item) : item
    parts[plan.summarised.has(index) ? 'old' : 'kept'].push(edited)
  }
  return parts
}
