export interface Difference {
  /** Such as `sessions[2].findings[0].cap`. */
  at: string
  expected: unknown
  actual: unknown
}

const isBranch = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

/**
 * Where `actual` departs from `expected`, both being JSON. The keys in `ignored` are left out, and so are fields that
 * only `actual` has, which a later release may add; but not further items of a list.
 */
export function differences(
  expected: unknown,
  actual: unknown,
  ignored: ReadonlySet<string>,
  at: string = '',
): Difference[] {
  if (!isBranch(expected) || !isBranch(actual))
    return (expected ?? null) === (actual ?? null) ? [] : [{ at, expected: expected ?? null, actual: actual ?? null }]
  const isList = Array.isArray(expected)
  const keys = Object.keys(isList ? { ...expected, ...actual } : expected).filter((key) => !ignored.has(key))
  const placeOf = (key: string): string => (isList ? `${at}[${key}]` : at ? `${at}.${key}` : key)
  return keys.flatMap((key) => differences(expected[key], actual[key], ignored, placeOf(key)))
}
