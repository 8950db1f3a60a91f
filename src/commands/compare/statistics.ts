// Rates whose observations come in clusters. Responses of one session, and sessions of one family, fail together, so
// only whole clusters count as independent.
import { mean, shuffleInPlace, standardDeviation, sumSimple as sum } from 'simple-statistics'

/** One cluster's part of a rate. */
export type Share = readonly [count: number, of: number]
export type Interval = [low: number, high: number]

export interface Estimate {
  count: number
  of: number
  /** Null when `of` is 0. */
  value: number | null
  /** 95%. Null when there are too few clusters to give one. */
  interval: Interval | null
}

const Z = 1.959964

/** Student's 97.5th percentile, by the Cornish-Fisher series. */
const studentT = (freedom: number): number =>
  freedom === 1 ? 12.706 : Z + 2.3723 / freedom + 2.8225 / freedom ** 2 + 2.5558 / freedom ** 3 + 1.5896 / freedom ** 4

function ratioOf(shares: readonly Share[]): { count: number; of: number; clusters: number; variance: number } {
  const used = shares.filter(([count, of]) => count > 0 || of > 0)
  const [count, of, clusters] = [sum(used.map(([part]) => part)), sum(used.map(([, whole]) => whole)), used.length]
  const spread = sum(used.map(([part, whole]) => (part - (count / of) * whole) ** 2))
  return { count, of, clusters, variance: (spread / of ** 2) * (clusters / (clusters - 1)) }
}

/** Wilson's interval, on the number of independent observations that the clusters are worth. */
export function proportion(shares: readonly Share[]): Estimate {
  const { count, of, clusters, variance } = ratioOf(shares)
  if (of === 0) return { count, of, value: null, interval: null }
  const value = count / of
  if (clusters < 2) return { count, of, value, interval: null }
  // With no spread to go by, assume that each cluster fails as one.
  const least = of ** 2 / sum(shares.map(([, whole]) => whole ** 2))
  const worth = count === 0 || count === of ? least : Math.min(of, (value * (1 - value)) / variance)
  const size = Math.max(least, worth * (Z / studentT(clusters - 1)) ** 2)
  const centre = (value + Z ** 2 / (2 * size)) / (1 + Z ** 2 / size)
  const half = (Z * Math.sqrt((value * (1 - value)) / size + Z ** 2 / (4 * size ** 2))) / (1 + Z ** 2 / size)
  return { count, of, value, interval: [count === 0 ? 0 : centre - half, count === of ? 1 : centre + half] }
}

/** A ratio of two sums, with its interval taken on the log scale. */
export function ratio(shares: readonly Share[]): Estimate {
  const { count, of, clusters, variance } = ratioOf(shares)
  if (of === 0) return { count, of, value: null, interval: null }
  const value = count / of
  const factor = Math.exp((studentT(clusters - 1) * Math.sqrt(variance)) / value)
  return { count, of, value, interval: clusters > 2 && value > 0 ? [value / factor, value * factor] : null }
}

/** Newcombe's interval for `b - a`. */
export function difference(a: Estimate, b: Estimate): Interval | null {
  if (a.value === null || b.value === null || !a.interval || !b.interval) return null
  const change = b.value - a.value
  return [
    change - Math.hypot(b.value - b.interval[0], a.interval[1] - a.value),
    change + Math.hypot(b.interval[1] - b.value, a.value - a.interval[0]),
  ]
}

/** A cluster's share of each rate. */
export type Cluster = readonly Share[]

/** Clusters that could as well have been on each other's side. */
export interface Stratum {
  a: readonly Cluster[]
  b: readonly Cluster[]
}

/** The same inputs must give the same verdict, so the generator has a fixed seed. */
function xorshift(): () => number {
  let state = 0x2545f491
  return () => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) / 2 ** 32
  }
}

function addRows(total: Float64Array, rows: readonly Float64Array[], count: number): void {
  for (let index = 0; index < count; index++) {
    const row = rows[index]!
    for (let column = 0; column < total.length; column++) total[column]! += row[column]!
  }
}

/**
 * For each rate, the chance that any of the rates would rise (or fall) as far if the sides did not differ: Westfall
 * and Young's permutation test, which deals whole clusters to the sides at random.
 */
export function chances(blocks: readonly Stratum[], rates: number, deals: number): { rise: number; fall: number }[] {
  const decks = blocks.map(({ a, b }) => ({
    rows: [...b, ...a].map((one) => Float64Array.from(one.flat())),
    b: b.length,
  }))
  const all = new Float64Array(rates * 2)
  for (const { rows } of decks) addRows(all, rows, rows.length)
  const random = xorshift()
  // The first deal is the real one.
  const sums = Array.from({ length: deals }, (_, deal) => {
    const total = new Float64Array(rates * 2)
    for (const { rows, b } of decks) addRows(total, deal === 0 ? rows : shuffleInPlace(rows, random), b)
    return total
  })
  const scores = Array.from({ length: rates }, (_, rate) => {
    const [count, of] = [all[rate * 2]!, all[rate * 2 + 1]!]
    const raw = sums.map((total) => {
      const [countB, ofB] = [total[rate * 2]!, total[rate * 2 + 1]!]
      // Scaled by the sizes, so that a side with shorter sessions is not taken to be steadier than it is.
      return ofB === 0 || ofB === of ? 0 : (countB - (count * ofB) / of) / Math.sqrt(ofB * (of - ofB))
    })
    const [centre, scale] = [mean(raw), standardDeviation(raw)]
    return raw.map((score) => (scale > 1e-12 ? (score - centre) / scale : 0))
  })
  const highest = sums.map((_, deal) => Math.max(...scores.map((own) => own[deal]!)))
  const lowest = sums.map((_, deal) => Math.min(...scores.map((own) => own[deal]!)))
  return scores.map(([real = 0]) => ({
    rise: highest.filter((score) => score >= real - 1e-9).length / deals,
    fall: lowest.filter((score) => score <= real + 1e-9).length / deals,
  }))
}
