export interface Difference {
  /** Such as `sessions[2].findings[0].cap`. */
  at: string
  expected: unknown
  actual: unknown
}

const isBranch = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

/** Where `actual` departs from `expected`, both being JSON. A field that one of them lacks counts as null. */
export function differences(expected: unknown, actual: unknown, at: string = ''): Difference[] {
  const isList = Array.isArray(expected)
  if (!isBranch(expected) || !isBranch(actual) || isList !== Array.isArray(actual))
    return (expected ?? null) === (actual ?? null) ? [] : [{ at, expected: expected ?? null, actual: actual ?? null }]
  const placeOf = (key: string): string => (isList ? `${at}[${key}]` : at ? `${at}.${key}` : key)
  const own = (owner: Record<string, unknown>, key: string): unknown => (Object.hasOwn(owner, key) ? owner[key] : null)
  return Object.keys({ ...expected, ...actual }).flatMap((key) =>
    differences(own(expected, key), own(actual, key), placeOf(key)),
  )
}
