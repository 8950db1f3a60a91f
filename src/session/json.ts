// Logs are untrusted JSON. These readers check a value once, at the edge; a missing value stays missing.

export type JsonObject = Readonly<Record<string, unknown>>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {})

export const asArray = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : [])

export const asString = (value: unknown): string | null => (typeof value === 'string' ? value : null)

/** A count or a size. Some tools save a number as text. */
export const asNumber = (value: unknown): number | null =>
  typeof value === 'number' ? (value >= 0 && value < Infinity ? value : null) : asDigits(value)

const asDigits = (value: unknown): number | null =>
  typeof value === 'string' && /^\d{1,15}$/.test(value) ? Number(value) : null

const LATEST_DATE_MS = 8.64e15
const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*(?:Z|[+-]\d\d:?\d\d)$/

/** As milliseconds, this would fall in January 1970; as seconds, it falls between 2001 and 2286. */
export const isEpochSeconds = (value: unknown): value is number =>
  typeof value === 'number' && value >= 1e9 && value < 1e10

/**
 * Epoch milliseconds, from those, or from another unit or ISO 8601 where that is beyond doubt. A time with no zone
 * stays unknown. Normalised logs write 0 where they have no time.
 */
export const asTime = (value: unknown): number | null =>
  typeof value === 'number' && value >= 1e12 && value < 1e13 ? value : asOtherTime(value)

/** Apart, so that the usual case stays small enough to be inlined. */
function asOtherTime(value: unknown): number | null {
  if (typeof value === 'string') return asTime(ZONED_TIME.test(value) ? Date.parse(value) : Number(value))
  if (typeof value !== 'number' || !(value > 0)) return null
  if (isEpochSeconds(value)) return Math.round(value * 1000)
  for (const unit of [1e3, 1e6]) if (value >= 1e12 * unit && value < 1e13 * unit) return Math.round(value / unit)
  return value <= LATEST_DATE_MS ? value : null
}

/** Code that walks a value recursively is safe up to this depth. */
export const MAX_DEPTH = 500
/** Each value costs tens of bytes once parsed, however short its text. */
export const MAX_VALUES = 2_000_000

/** Which limit the JSON text passes, found without parsing it. */
export function passedLimit(text: string): 'depth' | 'values' | null {
  for (let index = 0, depth = 0, values = 0, quoted = false; index < text.length; index++) {
    const char = text[index]
    if (char === '"') quoted = !quoted
    else if (quoted) index += Number(char === '\\')
    else if (char === '}' || char === ']') depth--
    else if (char === ',' || char === '{' || char === '[') {
      if (char !== ',' && ++depth > MAX_DEPTH) return 'depth'
      if (++values > MAX_VALUES) return 'values'
    }
  }
  return null
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  if (levels === 0) return true
  if (Array.isArray(value)) {
    // By index, since a stream holds long arrays and this is often run before it is optimised.
    for (let index = 0; index < value.length; index++) if (isDeeper(value[index], levels - 1)) return true
  } else for (const key in value) if (isDeeper((value as JsonObject)[key], levels - 1)) return true
  return false
}

/** The object that the text spells; null when it is not JSON, is another kind of value, or passes a limit. */
export function parseObject(text: string): JsonObject | null {
  // Cut text is common here, and a failed parse of it costs more than a good one.
  if (!text.trimEnd().endsWith('}')) return null
  // Only long text can exhaust memory. For the rest, a walk after the parse is quicker than a scan before it.
  if (text.length > MAX_VALUES && passedLimit(text)) return null
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) && !(text.length > 2 * MAX_DEPTH && isDeeper(value, MAX_DEPTH)) ? value : null
  } catch {
    return null
  }
}
