import { asString } from '../../session/json.js'
import { actionWith, type ToolTable } from '../../session/tools.js'
import type { LoggedCall } from './attempt.js'

/**
 * The start of a repaired call that can be trusted. A repair closes the string that was streaming: the payload, or else
 * a list, or else the longest. Key order may not be the model's.
 */
export function reopened({ name, input }: LoggedCall, tools: ToolTable): string {
  const { payloadKey } = actionWith(name, input, tools)
  const weight = ([key, value]: [string, unknown]): number => {
    if (key === payloadKey) return Number.MAX_SAFE_INTEGER
    return Array.isArray(value) ? Number.MAX_SAFE_INTEGER - 1 : (asString(value)?.length ?? -1)
  }
  const entries = Object.entries(input).sort((a, b) => weight(a) - weight(b))
  return JSON.stringify(Object.fromEntries(entries)).replace(/^\{\}$|"?[}\]]{0,8}\}$/, '')
}
