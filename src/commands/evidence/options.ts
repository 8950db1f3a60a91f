// The options as evidence records them. A filter can be a private name, which verifying then has to find again.
import { resolveId, select, type Filters } from '../../census/filters.js'
import { load, type LoadOptions } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import { command } from '../../output/text.js'
import type { Problem } from '../../session/session.js'
import { isPublicModel } from '../sharing/public-names.js'
import { isStandIn, type NameOptions, type StandIn } from '../sharing/stand-ins.js'
import type { Evidence } from './schema.js'
import type { Shown } from './shown.js'

export interface EvidenceOptions extends LoadOptions, NameOptions {
  /** For logs that do not record it, as DSH's do not. */
  harnessVersion?: string
  /** The id, or the start of the id, of a session that succeeded at the same task. By default one is looked for. */
  control?: string
  /** Add excerpts, with secrets masked. */
  includeContent?: boolean
  /** Gets what could not be read. These name files, so they are no part of the evidence. */
  onProblems?: (problems: Problem[]) => void
  /** Gets the name behind each stand-in, which is no part of the evidence either. */
  onStandIns?: (standIns: StandIn[]) => void
}

type Stored = Evidence['options']

/** For a `--model` that is a part of a private name. */
const PRIVATE_MODEL = '$MODEL'

export function storedOptions(
  options: EvidenceOptions,
  selected: readonly Member[],
  control: Member | undefined,
  shown: Shown,
): Stored {
  const { parent, model, keepNames = false } = options
  return {
    parent:
      keepNames || parent === undefined ? shown.name('session', parent) : shownParent(parent, selected[0]!, shown),
    since: options.since?.toISOString() ?? null,
    until: options.until?.toISOString() ?? null,
    model: keepNames || model === undefined ? shown.name('model', model) : shownModel(model, selected),
    harness: options.harness ?? null,
    control: options.control === undefined ? null : shown.name('session', control?.header.id),
    harnessVersion: options.harnessVersion ?? null,
    includeContent: options.includeContent ?? false,
    keepNames,
  }
}

function shownParent(typed: string, descendant: Member, shown: Shown): string {
  const line = new Set([descendant])
  for (const member of line) line.add(member.parent ?? member)
  const ids = [...line].flatMap(({ header }) => header.parent ?? [])
  const id = resolveId(typed, ids) ?? typed
  return shown.names.kept('session', id) === null ? shown.name('session', id) : typed
}

const modelsOf = (members: readonly Member[]): string[] => [...new Set(members.flatMap(({ models }) => models))]

function shownModel(typed: string, selected: readonly Member[]): string {
  const matches = modelsOf(selected).filter((name) => name.toLowerCase().includes(typed.toLowerCase()))
  return matches.length > 0 && matches.every(isPublicModel) ? typed : PRIVATE_MODEL
}

/** Paths and private names are left to variables. */
export function commandOf(options: Stored): string {
  const { parent, since, until, model, harness, control, harnessVersion, includeContent, keepNames } = options
  const values = Object.entries({ parent, since, until, model, harness, control, 'harness-version': harnessVersion })
  const words = values.flatMap(([flag, value]) => {
    if (value === null) return []
    const isPrivate = flag === 'model' ? value === PRIVATE_MODEL : /^(?:parent|control)$/.test(flag) && isStandIn(value)
    const isVariable = isPrivate && keepNames === false
    return isVariable ? `--${flag} "\${${flag.toUpperCase()}:?}"` : command([`--${flag}`, value]).replace('cutoff ', '')
  })
  const switches = [...(includeContent ? ['--include-content'] : []), ...(keepNames ? ['--keep-names'] : [])]
  return ['cutoff evidence "$LOGS"', ...words, ...switches, '--out evidence'].join(' ')
}

/** `logs` has the start of each of its sources, and `lengths` pins them. */
export async function originalOptions(
  { options, sessions, sources }: Evidence,
  logs: readonly Member[],
  lengths: ReadonlyMap<string, number>,
): Promise<EvidenceOptions> {
  // Evidence from before there were stand-ins holds real names.
  const { parent, since, until, model, harness, control, harnessVersion, includeContent, keepNames = true } = options
  const logOf = (shown: string | undefined): Member | undefined =>
    logs[sources.findIndex(({ session }) => session === shown)]
  const idOf = (shown: string): string =>
    logOf(shown)?.header.id ?? logOf(sessions.find((one) => one.parent === shown)?.id)?.header.parent ?? shown
  const filters: Filters = {
    parent: parent === null ? undefined : idOf(parent),
    since: since === null ? undefined : new Date(since),
    until: until === null ? undefined : new Date(until),
    model: model ?? undefined,
    harness: harness ?? undefined,
  }
  if (model === PRIVATE_MODEL && !keepNames) {
    const reported = new Set(sessions.map(({ id }) => id))
    const wanted = new Set(
      logs.filter((_, index) => reported.has(sources[index]!.session)).map(({ header }) => header.id),
    )
    const files = logs.map(({ file }) => file)
    const { selected } = await load(files, { ...filters, model: undefined }, undefined, lengths)
    filters.model = modelFilter(selected, wanted, sessions.length) ?? model
  }
  return {
    ...filters,
    control: control === null ? undefined : idOf(control),
    harnessVersion: harnessVersion ?? undefined,
    includeContent,
    keepNames,
  }
}

const LONGEST_FILTER = 300

/** Some part of a private model's name that selects `count` sessions, each with a wanted id. */
function modelFilter(members: readonly Member[], wanted: ReadonlySet<string>, count: number): string | undefined {
  const isWanted = ({ header }: Member): boolean => wanted.has(header.id)
  const all = modelsOf(members).map((name) => name.toLowerCase())
  const tried = new Set<string>()
  for (const name of modelsOf(members.filter(isWanted)).filter((one) => !isPublicModel(one))) {
    for (let length = Math.min(name.length, LONGEST_FILTER); length >= 0; length--) {
      for (let start = 0; start + length <= name.length; start++) {
        const model = name.slice(start, start + length).toLowerCase()
        const matches = all.map((other) => Number(other.includes(model))).join('')
        if (tried.has(matches)) continue
        tried.add(matches)
        const chosen = select(members, { model })
        if (chosen.length === count && chosen.every(isWanted)) return model
      }
    }
  }
  return undefined
}
