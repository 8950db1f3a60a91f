// Every text of a log that evidence holds comes through here.
import type { Member } from '../../census/member.js'
import { resolvedPath } from '../../census/paths.js'
import type { ToolTable } from '../../session/tools.js'
import { hidden, maskedLabel, projectPath } from '../sharing/masking.js'
import { realExtension } from '../sharing/public-names.js'
import { Names, type WordKind } from '../sharing/stand-ins.js'
import { ENDINGS } from '../sharing/vocabulary.js'
import type { EvidenceCall } from './schema.js'

const LONGEST_HIDDEN = 16
const LONGEST_LABEL = 1000

export const shownEnding = (ending: string): string => (ENDINGS.has(ending) ? ending : 'other')

export class Shown {
  readonly names: Names

  /** `tables` are those of the harnesses that wrote the logs. */
  constructor(keepNames: boolean, tables: readonly ToolTable[] = []) {
    this.names = new Names(keepNames, (name) => tables.some((tools) => tools.has(name)))
  }

  name(kind: WordKind, name: string): string
  name(kind: WordKind, name: string | null | undefined): string | null
  name(kind: WordKind, name: string | null | undefined): string | null {
    if (name === null || name === undefined) return null
    if (!this.names.areKept) return this.names.of(kind, name)
    const kept = this.names.kept(kind, name)
    return (kind === 'model' ? kept?.replace(/^\*+/, '') : kept) || hidden(name.slice(0, LONGEST_HIDDEN))
  }

  /** `cwd` is where the call was made, and `project` where its session began. */
  path(
    spelled: string | null,
    cwd: string | null,
    project: string | null,
  ): Pick<EvidenceCall, 'path' | 'outsideProject'> {
    if (spelled === null) return { path: null, outsideProject: false }
    const { areKept, standIns } = this.names
    const resolved = resolvedPath(spelled, cwd)
    const inside = projectPath(cwd === project ? spelled : resolved, project)
    const path = areKept ? inside : standIns.of('path', resolved, { extension: realExtension(resolved) })
    return { path, outsideProject: inside === null }
  }

  async label({ header, subagentLabel, parent }: Member): Promise<string | null> {
    const label = subagentLabel ?? parent?.children.get(header.id) ?? null
    if (label === null) return null
    const { areKept, standIns } = this.names
    return areKept ? maskedLabel(label.slice(0, LONGEST_LABEL), header.cwd) : standIns.of('label', label)
  }
}
