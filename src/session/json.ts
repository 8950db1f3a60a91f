// Logs are untrusted JSON. These readers check a value once, at the edge; a missing value stays missing.

export type JsonObject = Readonly<Record<string, unknown>>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {})

export const asArray = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : [])

export const asString = (value: unknown): string | null => (typeof value === 'string' ? value : null)

export const asNumber = (value: unknown): number | null =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : null

const LATEST_DATE_MS = 8.64e15

/** Epoch milliseconds. Normalised logs write 0 where they have no time. */
export const asTime = (value: unknown): number | null =>
  typeof value === 'number' && value > 0 && value <= LATEST_DATE_MS ? value : null

/** The object that the text spells, or null when it is not JSON or is another kind of value. */
export function parseObject(text: string): JsonObject | null {
  // Cut text is common here, and a failed parse of it costs more than a good one.
  if (!text.trimEnd().endsWith('}')) return null
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) ? value : null
  } catch {
    return null
  }
}
