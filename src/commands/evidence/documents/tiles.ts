// The figures at the head of the page, chosen by what happened.
import { number } from '../../../session/format.js'
import type { Tone } from './blocks.js'
import { countsOf, lostWork } from './losses.js'
import { isFailedRequest, wasteOf } from './summary.js'
import { causeOf, distinct, type View } from './view.js'

export interface Tile {
  figure: string
  name: string
  tone: Tone
}

const tile = (figure: string, nameOf: (figure: string) => string, tone: Tone = 'plain'): Tile => ({
  figure,
  name: nameOf(figure),
  tone,
})

/** Of the worst kind of work that was lost. Evidence with no list of losses knows only calls. */
function lostTile(view: View): Tile {
  const { words } = view
  const { losses, totals } = view.evidence
  const [kind, count] = losses
    ? (countsOf(lostWork(view))[0] ?? ['file', 0])
    : ['call', totals.lost + (totals.partial ?? 0)]
  const mayBeMore = losses?.some((loss) => loss.kind === kind && loss.delivery === 'unknown') ?? totals.unknown > 0
  const nameOf = (figure: string): string => words.tiles.lost(figure, words.lossKinds[kind]!)
  return tile(`${mayBeMore ? '≥' : ''}${number(count)}`, nameOf, count > 0 ? 'bad' : 'plain')
}

export function tilesOf(view: View): Tile[] {
  const { cuts, failures } = view
  const { totals, losses = [] } = view.evidence
  const { tiles, unknown } = view.words
  const share = (sessions: number): string => `${number(sessions)} / ${number(totals.sessions)}`
  const responses = tile(number(totals.responses), tiles.responses)
  if (cuts.length > 0) {
    const waste = wasteOf(view, '≥', unknown)
    return [
      tile(share(totals.maxTokens), tiles.cut, cuts.every((cut) => causeOf(cut) === 'window') ? 'window' : 'bad'),
      lostTile(view),
      tile(waste.tokens, tiles.wastedTokens),
      tile(waste.minutes, tiles.minutes),
    ]
  }
  if (failures.length > 0) {
    const ended = failures.filter(({ endedTurn }) => endedTurn).length
    return [
      tile(share(distinct(failures.map(({ session }) => session)).length), tiles.affected, 'error'),
      tile(number(failures.length), failures.every(isFailedRequest) ? tiles.failed : tiles.faults),
      tile(number(ended), tiles.ended, ended > 0 ? 'error' : 'plain'),
      losses.length > 0 ? lostTile(view) : responses,
    ]
  }
  const atLeast = totals.responsesWithoutUsage > 0 && totals.outputTokens !== null ? '≥' : ''
  return [
    tile('0', tiles.faults, totals.damaged + totals.unreadable > 0 ? 'doubt' : 'good'),
    tile(number(totals.sessions), tiles.sessions),
    responses,
    tile(atLeast + view.number(totals.outputTokens), tiles.tokens),
  ]
}
