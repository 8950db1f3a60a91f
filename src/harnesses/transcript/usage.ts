import { asNumber } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'

/** `promptParts` add up to the prompt. Zeros throughout are what a harness writes when the provider sent nothing. */
export function usageFrom(
  promptParts: readonly unknown[],
  outputTokens: number | null,
  reasoning: unknown,
): Usage | null {
  let promptTokens: number | null = null
  for (const part of promptParts) {
    const tokens = asNumber(part)
    if (tokens !== null) promptTokens = (promptTokens ?? 0) + tokens
  }
  if (outputTokens === null || (outputTokens === 0 && !promptTokens)) return null
  // A provider that does not count reasoning still gets a 0.
  return { promptTokens, outputTokens, reasoningTokens: asNumber(reasoning) || null }
}
