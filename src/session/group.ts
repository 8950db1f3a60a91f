/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>()
  for (const item of items) {
    const key = keyOf(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return groups
}

/** An item with no value counts as 0. */
export const sumOf = <Item>(items: readonly Item[], valueOf: (item: Item) => number | undefined): number =>
  items.reduce((sum, item) => sum + (valueOf(item) ?? 0), 0)

/** Binary search, for a test that is false up to some item and true from there on. */
export function firstIndex<Item>(items: readonly Item[], test: (item: Item) => boolean): number {
  let low = 0
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1
    if (test(items[middle]!)) high = middle
    else low = middle + 1
  }
  return low
}

/** For each item, the least value from there on. These never fall, so they can be searched even if a clock stepped back. */
export function leastFrom<Item>(items: readonly Item[], valueOf: (item: Item) => number): number[] {
  const least = items.map(valueOf)
  for (let index = least.length - 2; index >= 0; index--) least[index] = Math.min(least[index]!, least[index + 1]!)
  return least
}

/** The highest first, by the first merit that differs. The later item wins a tie. */
export function ranked<Item>(items: readonly Item[], meritsOf: (item: Item) => (number | boolean)[]): Item[] {
  return items
    .map((item, place) => ({ item, merits: [...meritsOf(item), place].map(Number) }))
    .sort((a, b) => b.merits.map((merit, index) => merit - a.merits[index]!).find(Boolean) ?? 0)
    .map(({ item }) => item)
}
