// How large responses want to be. A cut response shows only that it wanted more than it got: it is right-censored.

export interface Size {
  tokens: number
  /** It was cut, so its real size is larger by an unknown amount. */
  cut: boolean
}

export interface CutShare {
  /** Responses known to be larger than the cap. */
  least: number
  /** Those, and the ones that were cut below it, of which any may be. */
  most: number
  /** The Kaplan–Meier estimate of the share. Null where the logs cannot tell: past a cut that nothing outgrew. */
  share: number | null
}

/** One answer for each cap. */
export function cutShares(sizes: readonly Size[], caps: readonly number[]): CutShare[] {
  // At one size, whole responses come first: a cut one is known to go on past it.
  const sorted = sizes.toSorted((a, b) => a.tokens - b.tokens || Number(a.cut) - Number(b.cut))
  return caps.map((cap) => {
    let [share, larger, cutBelow] = [1, sorted.length, 0]
    for (const { tokens, cut } of sorted) {
      if (cut ? tokens >= cap : tokens > cap) break
      if (cut) cutBelow++
      else share *= 1 - 1 / larger
      larger--
    }
    const canTell = larger > 0 || sorted.at(-1)?.cut === false
    return { least: larger, most: larger + cutBelow, share: canTell ? share : null }
  })
}
