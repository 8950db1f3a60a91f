// A ready-made `compact` port for the engine's messages.
import { sumOf } from '../session/group.js'
import type { Message } from '../session/message.js'
import {
  COMPACTION_SHARES,
  applyPlan,
  planLayered,
  planOneShot,
  withoutSummary,
  type Layer,
  type Sized,
} from './compaction.js'
import type { Compacted } from './ports.js'

export interface CompactorOptions {
  /** Asks a model for a summary. Under `layered` it is called only when the cheaper layers are not enough. */
  summarise(messages: readonly Message[]): Promise<string> | string
  /** By default `layered`. */
  strategy?: 'layered' | 'one-shot'
  /** Marks a user message that only carries something the session can do without, such as an attached file. */
  isAttachment?(message: Message): boolean
}

export interface PromptSize {
  /** Of the messages as given, with the system prompt and tools. */
  promptTokens: number | null
  contextWindow: number | null
}

export type Compactor = (
  messages: readonly Message[],
  size?: PromptSize,
) => Promise<Compacted & { layer: Layer | null }>

const CHARS_PER_TOKEN = 4
const BLANKED = '[This output was removed to save room. Make the call again if you need it.]'
const STRIPPED = '[Removed to save room.]'
const SUMMARY_OPENING = 'The earlier part of this conversation was replaced by this summary:\n\n'

function charsOf(message: Message): number {
  const calls = message.role === 'assistant' ? message.calls : []
  return message.text.length + sumOf(calls, (call) => call.name.length + call.arguments.length)
}

const totalChars = (messages: readonly Message[]): number => sumOf(messages, charsOf)

function sized(message: Message, tokensPerChar: number, options: CompactorOptions): Sized {
  const tokens = charsOf(message) * tokensPerChar
  if (message.role !== 'user') return { kind: message.role === 'tool' ? 'result' : 'response', tokens, spareTokens: 0 }
  // The model has answered any notice that compaction may touch.
  if (message.notice || options.isAttachment?.(message))
    return { kind: 'context', tokens, spareTokens: tokens - STRIPPED.length * tokensPerChar }
  return { kind: message.text.startsWith(SUMMARY_OPENING) ? 'context' : 'request', tokens, spareTokens: 0 }
}

const EDITS = {
  blank: (message: Message): Message => ({ ...message, text: BLANKED }),
  strip: (message: Message): Message => ({ ...message, text: STRIPPED }),
}

/**
 * The last response, what follows it and the latest request always stay as they are, and a call stays with its result.
 * The size that it returns is an estimate, which errs high: all that length does not explain is taken to remain.
 */
export function compactor(options: CompactorOptions): Compactor {
  return async (messages, size) => {
    const chars = totalChars(messages)
    const before = size?.promptTokens ?? chars / CHARS_PER_TOKEN
    const tokensPerChar = Math.min(1 / CHARS_PER_TOKEN, before / Math.max(1, chars))
    const history = messages.map((message) => sized(message, tokensPerChar, options))
    // It is asked when the window is full. If the declared one is unknown or far from full, the prompt stands in.
    const declared = size?.contextWindow ?? Infinity
    const excess =
      before - (before > declared * COMPACTION_SHARES.trigger ? declared : before) * COMPACTION_SHARES.target
    const plan = options.strategy === 'one-shot' ? planOneShot(history) : planLayered(history, excess)
    const resultOf = (layer: Layer | null, compacted: Message[]): Awaited<ReturnType<Compactor>> => ({
      messages: compacted,
      promptTokens: Math.ceil(before - (chars - totalChars(compacted)) * tokensPerChar),
      layer,
    })
    const { old, kept } = applyPlan(messages, plan, EDITS)
    if (old.length === 0) return resultOf(plan.layer, kept)
    const summary = (await options.summarise(old)).trim()
    const text = SUMMARY_OPENING + summary
    if (summary !== '' && text.length < totalChars(old)) return resultOf('full', [{ role: 'user', text }, ...kept])
    const lesser = withoutSummary(plan)
    return resultOf(lesser.layer, applyPlan(messages, lesser, EDITS).kept)
  }
}
