// Names that are not public are replaced by serial numbers, in the order in which they are met. So the same logs give
// the same stand-ins, with no key to keep, and a stand-in says nothing against which a guess could be tried.
import { maskedModel, plainName } from './masking.js'
import {
  isGeneratedCallId,
  isGeneratedSessionId,
  isPublicCode,
  isPublicModel,
  isPublicProvider,
  isPublicVersion,
} from './public-names.js'

const PREFIXES = {
  session: 'session-',
  label: 'task-',
  path: 'file-',
  /** In an extract: the name of a folder or a file, without its extension. */
  part: 'n',
  model: 'model-',
  provider: 'provider-',
  tool: 'tool-',
  code: 'code-',
  version: 'version-',
  call: 'call-',
  /** In an extract: any other id or word, such as a plugin's name. */
  other: 'other-',
} as const

export type NameKind = keyof typeof PREFIXES

/** Which is which. It is for the user alone, and is never written to a file. */
export interface StandIn {
  kind: NameKind
  standIn: string
  name: string
}

const STAND_IN = /^(?:session|task|file|model|provider|tool|code|version|call)-\d+(?:\.\w+)?$/

/** A longer number could be a ticket's or an account's. */
const MAY_BE_OWN = /^[a-z]+-\d{1,3}$/

export const isStandIn = (value: unknown): boolean => typeof value === 'string' && STAND_IN.test(value)

const FIRST_IDEOGRAPH = 0x4e00
const IDEOGRAPHS = 20_000

/** A number from 1, in the fewest characters. */
export function inIdeographs(serial: number): string {
  let text = ''
  for (let rest = serial; rest > 0; rest = Math.floor(rest / IDEOGRAPHS))
    text += String.fromCharCode(FIRST_IDEOGRAPH + (rest % IDEOGRAPHS))
  return text
}

interface Form {
  /** It is no longer than this, for a place whose size is a measurement. */
  room?: number
  /** The least number of digits, so that stand-ins sort as they were given. */
  digits?: number
  /** In place of both: it is just this long. */
  length?: number
  extension?: string
}

export class StandIns {
  private readonly given = new Map<NameKind, Map<string, string>>()
  private readonly taken = new Set<string>()
  private readonly counts = new Map<string, number>()

  of(kind: NameKind, name: string, form: Form = {}): string {
    const known = this.given.get(kind) ?? new Map<string, string>()
    let standIn = known.get(name)
    if (standIn !== undefined || name === '') return standIn ?? ''
    // An extract's own stand-ins stay, so that evidence made from it calls things as it does.
    const isOwn = name.startsWith(PREFIXES[kind]) && MAY_BE_OWN.test(name) && !this.taken.has(name)
    standIn = isOwn ? name : this.next(kind, form)
    if (MAY_BE_OWN.test(standIn)) this.taken.add(standIn)
    this.given.set(kind, known.set(name, standIn))
    return standIn
  }

  get all(): StandIn[] {
    const all: StandIn[] = []
    for (const kind of Object.keys(PREFIXES) as NameKind[])
      for (const [name, standIn] of this.given.get(kind) ?? []) if (name !== standIn) all.push({ kind, standIn, name })
    return all
  }

  private next(kind: NameKind, form: Form): string {
    const { length, room = length ?? Infinity, extension = '' } = form
    const {
      digits = length === undefined ? 1 : length > PREFIXES[kind].length ? length - PREFIXES[kind].length : length,
    } = form
    const serial = String(this.count(kind)).padStart(digits, '0')
    const full = PREFIXES[kind] + serial + extension
    if (this.taken.has(full)) return this.next(kind, form)
    return [full, serial].find((one) => one.length <= room) ?? inIdeographs(this.count(`short ${kind}`))
  }

  private count(series: string): number {
    return this.counts.set(series, (this.counts.get(series) ?? 0) + 1).get(series)!
  }
}

const IS_PUBLIC = {
  session: isGeneratedSessionId,
  call: isGeneratedCallId,
  model: isPublicModel,
  provider: isPublicProvider,
  code: isPublicCode,
  version: isPublicVersion,
}

/** Those that can be public. */
export type WordKind = keyof typeof IS_PUBLIC | 'tool'

export interface NameOptions {
  /** Keep labels, paths inside the project, ids and names, with only their secrets masked. */
  keepNames?: boolean
}

export class Names {
  readonly standIns = new StandIns()

  constructor(
    readonly areKept: boolean,
    private readonly isHarnessTool: (name: string) => boolean,
  ) {}

  /** The form in which it may be shown, or null if it has none. */
  kept(kind: WordKind, name: string): string | null {
    if (this.areKept) return kind === 'model' ? maskedModel(name) : plainName(name)
    return (kind === 'tool' ? this.isHarnessTool(name) : IS_PUBLIC[kind](name)) ? name : null
  }

  of(kind: WordKind, name: string): string {
    return this.kept(kind, name) ?? this.standIns.of(kind, name)
  }
}
