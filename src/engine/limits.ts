// From a user's settings to the limits of a turn.
import type { Limits } from '../session/reply.js'
import { modelRowOf, type ModelRow } from './model-table.js'

export type Protocol = 'openai' | 'anthropic'

export interface LimitSettings {
  model: string
  /** The cap in the settings. It wins over the variable. */
  maxTokens?: number
  /** The text of the environment variable for the cap. Anything but a whole number above 0 counts as unset. */
  maxTokensVariable?: string
  /** In place of the table's. */
  contextWindow?: number
  /** Other sampling settings are given. On the OpenAI protocol, the request then goes out as the user set it. */
  hasSamplingSettings?: boolean
  protocol?: Protocol
  /** Rows to try before the built-in table. */
  models?: readonly ModelRow[]
}

export interface TurnLimits {
  /** `cap` is the ceiling, from which each request is lowered to what the window has room for. */
  limits: Limits
  /** A cap that the user chose is never raised. */
  capIsUsers: boolean
  /** No request asks for more than this, whatever the ceiling. */
  modelLimit?: number | null
  protocol?: Protocol
}

export const DEFAULT_CEILING = 64_000
const UNKNOWN_MODEL = { outputLimit: 32_000, contextWindow: 200_000 }

/** Digits alone, so `1e3`, `0x10`, `1.5` and `-1` are not numbers here. */
export function wholeNumberOf(text: string): number | null {
  const value = /^\d+$/.test(text.trim()) ? Number(text) : NaN
  return Number.isSafeInteger(value) ? value : null
}

/**
 * The ceiling is the setting, else the variable, else the model's output limit up to 64,000. An unknown model gets
 * 32,000 and a window of 200,000. Each request is then lowered to the window less the estimated prompt and a margin
 * (5%, at least 10,000), but not below 4,000, and last to a known model's own limit.
 */
export function resolveLimits(settings: LimitSettings): Required<TurnLimits> {
  const { maxTokens, protocol = 'openai' } = settings
  const row = modelRowOf(settings.model, settings.models)
  const usersCap = maxTokens ?? (wholeNumberOf(settings.maxTokensVariable ?? '') || null)
  const defaultCap = row?.ceiling ?? Math.min(row?.outputLimit ?? UNKNOWN_MODEL.outputLimit, DEFAULT_CEILING)
  const passesThrough = protocol === 'openai' && (maxTokens !== undefined || settings.hasSamplingSettings === true)
  const contextWindow = settings.contextWindow ?? row?.contextWindow ?? UNKNOWN_MODEL.contextWindow
  return {
    limits: { cap: usersCap ?? defaultCap, contextWindow },
    capIsUsers: usersCap !== null,
    modelLimit: passesThrough ? null : (row?.outputLimit ?? null),
    protocol,
  }
}
