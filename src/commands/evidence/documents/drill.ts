// The `cutoff drill` commands that play the logs' faults to their harnesses.
import { PRESETS } from '../../../harnesses/index.js'
import { command } from '../../../output/text.js'
import { groupBy } from '../../../session/group.js'
import { PLAYED } from '../scenario.js'
import type { EvidenceFinding } from '../schema.js'
import { bullets, code, listing, paragraph, present, t, type DocumentBlock } from './blocks.js'
import { kindsOf } from './summary.js'
import type { View } from './view.js'

const placeOf = ({ session, line }: { session: string; line: number }): string => `${line} ${session}`

/** Those that broke a rule, lost work or ended a turn. */
function harmfulIn({ cuts, failures, evidence: { rules, losses = [] } }: View): EvidenceFinding[] {
  const broken = rules.flatMap(({ results }) => results.filter(({ status }) => status === 'fail'))
  const places = new Set([...broken, ...losses.flatMap(({ attempts }) => attempts)].map(placeOf))
  return [...cuts, ...failures].filter((fault) => fault.endedTurn || places.has(placeOf(fault)))
}

/** A file can be lost although the harness did its part, since the model gave up. The drill's model does not. */
const isMishandled = ({ cuts, failures, evidence: { rules } }: View): boolean =>
  [...cuts, ...failures].some(({ endedTurn }) => endedTurn) ||
  rules.some(({ rule, status }) => rule !== 'AC5' && status === 'fail')

const isPlayed = ({ scenario }: EvidenceFinding): boolean => PLAYED.some((name) => name === scenario)

/** The most frequent first. */
const byScenario = (faults: readonly EvidenceFinding[]): [string, EvidenceFinding[]][] =>
  [...groupBy(faults, ({ scenario }) => scenario!)].sort(([, a], [, b]) => b.length - a.length)

export function drillOf(view: View): DocumentBlock[] {
  const { words, evidence } = view
  const harmful = harmfulIn(view)
  const faults = harmful.length > 0 ? harmful : [...view.cuts, ...view.failures]
  if (faults.some(({ scenario }) => scenario === undefined)) return [paragraph(words.drillUnknown)]
  const played = faults.filter(isPlayed)
  const presets = groupBy(played, ({ preset }) => (preset && PRESETS.has(preset) ? preset : null))
  const commands = [...presets].map(([preset, own]) => {
    const start = ['drill', ...byScenario(own).map(([name]) => name)]
    return preset === null ? `${command(start)} -- HARNESS {task}` : command([...start, '--harness', preset])
  })
  const unplayed = faults.filter((fault) => !isPlayed(fault))
  return present<DocumentBlock>(
    played.length > 0 && paragraph(words.drillIntro(code(`${evidence.tool.name} ${evidence.tool.version}`))),
    played.length > 0 && listing(commands.join('\n')),
    ...bullets([
      ...byScenario(played).map(
        ([name, { length }]) =>
          t`${code(name)}${words.colon}${view.word(words.scenarios, name)}${words.seen(length)}${words.stop}`,
      ),
      ...(presets.has(null) ? [words.noPreset] : []),
    ]),
    played.length > 0 && !isMishandled(view) && paragraph(words.mayPass),
    unplayed.length > 0 && paragraph(words.noDrill(kindsOf(view, unplayed))),
  )
}
