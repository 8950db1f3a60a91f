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
