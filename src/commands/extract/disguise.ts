// What all the logs of one extract share, so that a name or a text is replaced alike in each.
import { isLeakedId } from '../../session/markup.js'
import { USUAL_TOOLS } from '../../session/tools.js'
import { maskedLabel } from '../sharing/masking.js'
import { Names } from '../sharing/stand-ins.js'
import { EffectStubs, droppedTargets, type Extracted } from './effects.js'
import { Filler } from './filler.js'
import { PathAliases } from './paths.js'
import { SharedStarts } from './starts.js'
import { KeptTexts } from './texts.js'

export interface Disguise {
  names: Names
  filler: Filler
  paths: PathAliases
  stubs: EffectStubs
  starts: SharedStarts
  texts: KeptTexts
  /** Each subagent's label, and the form in which it may be shown. */
  labels: ReadonlyMap<string, string>
}

export async function disguiseOf(members: readonly Extracted[], keepNames: boolean): Promise<Disguise> {
  const names = new Names(keepNames, (name) => USUAL_TOOLS.has(name))
  const { standIns } = names
  const labels = new Map<string, string>()
  for (const { header, subagentLabel, children } of members) {
    // Sessions that were created at one moment are ordered by id.
    if (names.kept('session', header.id) === null)
      standIns.of('session', header.id, { digits: String(members.length).length })
    for (const label of [subagentLabel, ...children.values()]) {
      if (label === null || labels.has(label)) continue
      labels.set(
        label,
        keepNames ? await maskedLabel(label, header.cwd) : standIns.of('label', label, { room: label.length }),
      )
    }
  }
  const projects = keepNames ? members.map(({ header }) => header.cwd) : []
  const paths = new PathAliases(projects, members.flatMap(droppedTargets), standIns)
  const findings = members.flatMap((member) => member.findings)
  // A name in markup cannot be made up for by spaces, so its stand-in is as long.
  for (const { id, name } of findings.flatMap(({ calls }) => calls))
    if (isLeakedId(id) && names.kept('tool', name) === null) standIns.of('tool', name, { length: name.length })
  const texts = new KeptTexts(findings, names)
  return {
    names,
    filler: new Filler(),
    paths,
    stubs: new EffectStubs(members, paths),
    starts: new SharedStarts(members),
    texts,
    labels,
  }
}
