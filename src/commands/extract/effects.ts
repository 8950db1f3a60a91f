// Whether a dropped call counts as lost depends on what later commands and scripts may have written. Their filler
// therefore opens with a stub that has the same bearing on the dropped files, and names nothing else.
import { posix } from 'node:path'
import { quote } from 'shell-quote'
import { changesOf } from '../../census/changes.js'
import type { Collector } from '../../census/collector.js'
import { BULK, digestOf, nameKey, pathKey } from '../../census/delivery-keys.js'
import { judgeCalls } from '../../census/findings.js'
import type { Member } from '../../census/member.js'
import { fileName, resolvedPath } from '../../census/paths.js'
import { namesIn, shellEffects } from '../../census/shell.js'
import { WRITES_FILES, type TextDigest } from '../../census/watchlist.js'
import { loopIn, type Loop } from '../../diagnoses/repetition.js'
import type { Finding } from '../../session/finding.js'
import type { Attempt } from '../../session/session.js'
import type { Action } from '../../session/tools.js'
import { Setbacks } from '../check/setbacks.js'
import type { PathAliases } from './paths.js'

const namesWrittenBy = (code: string): string[] => (WRITES_FILES.test(code) ? [...new Set(namesIn(code))] : [])

export type Extracted = Member<{ setbacks: Setbacks; changed: ChangedFiles }>

/** The resolved path of each file that a dropped call was to change. */
export function droppedTargets({ drops }: Member): string[] {
  const keys = drops.flatMap(({ target, doubt }) => (target === null ? [] : doubt))
  return keys.filter((key) => key.startsWith(pathKey(''))).map((key) => key.slice(pathKey('').length))
}

/** A file's text, less any space at its end. */
export interface Written extends TextDigest {
  time: number
}

/** What the filler has to know of a log before it is copied. */
export class ChangedFiles implements Collector {
  /** By resolved path: each file that a tool changed, and the names that its text may write. */
  readonly changes = new Map<string, { path: string; cwd: string | null; writes: Set<string> }>()
  /** The latest write of each. */
  readonly written = new Map<string, Written>()
  /** The loop in which a finding's last call ended. */
  readonly loops = new Map<Finding, Loop | null>()

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (finding?.calls.length) this.loops.set(finding, loopIn(judgeCalls(attempt).at(-1)!.action.payload ?? ''))
    for (const { run, action, extent } of changesOf(attempt, finding, ['write', 'edit', 'unknown'])) {
      const { kind, changes, payload } = action
      const writes = changes.length > 0 ? namesWrittenBy(payload ?? '') : []
      for (const path of new Set([action.path, ...changes.map((change) => change.path)])) {
        if (path === null) continue
        const target = resolvedPath(path, run.cwd)
        const change = this.changes.get(target) ?? { path, cwd: run.cwd, writes: new Set<string>() }
        this.changes.set(target, change)
        for (const name of writes) if (name.length <= LONGEST_FILE_NAME) change.writes.add(ownCopy(name))
        const text = kind === 'write' && extent === 'whole' ? payload?.trimEnd() : undefined
        if (text !== undefined)
          this.written.set(target, { chars: text.length, digest: digestOf(text), time: run.time ?? 0 })
      }
    }
  }
}

const LONGEST_FILE_NAME = 255

/** A part of a string keeps the whole in memory. */
const ownCopy = (text: string): string => Buffer.from(text).toString()

const word = (name: string): string => (/^[\p{L}\d_./*:~+@,=%-]+$/u.test(name) ? name : quote([name]))

export class EffectStubs {
  /** From the key of a name to what that name has become. */
  private readonly dropped = new Map<string, Set<string>>()
  /** The same for files whose text may write a dropped one. */
  private readonly generators = new Map<string, Set<string>>()
  private readonly changed = new Set<string>()
  private readonly doubts: Set<string>

  constructor(
    members: readonly Extracted[],
    private readonly paths: PathAliases,
  ) {
    this.doubts = new Set(members.flatMap(({ drops }) => drops.flatMap(({ doubt }) => doubt)))
    for (const member of members) {
      for (const target of droppedTargets(member)) {
        const [name, alias] = [fileName(target), fileName(paths.of(target, member.header.cwd))]
        add(this.dropped, name, alias)
        if (posix.extname(name)) add(this.dropped, `*${posix.extname(name)}`, `*${posix.extname(alias)}`)
      }
    }
    for (const { detail } of members) {
      for (const [target, { path, cwd, writes }] of detail.changed.changes) {
        this.changed.add(target)
        if (aliasesOf(this.dropped, [...writes]).length > 0)
          add(this.generators, fileName(path), fileName(paths.of(path, cwd)))
      }
    }
  }

  /** How the filler for the action's main text must begin. */
  of(action: Action, cwd: string | null): string {
    const stub = this.stub(action, cwd)
    return stub.length > (action.payload ?? '').length ? stub.replace(/[; ]$/, '') : stub
  }

  private stub({ kind, payload, payloadKey, changes }: Action, cwd: string | null): string {
    if (payload === null) return ''
    if (kind === 'command') return this.doubts.size > 0 ? this.command(payload, cwd) : ''
    const writesCode = this.dropped.size > 0 && (kind === 'program' || changes.length > 0)
    const names = writesCode ? aliasesOf(this.dropped, namesWrittenBy(payload)) : []
    const headings = (payloadKey === 'input' ? changes : [])
      .map(({ kind: how, path, operation = 0 }, index) => {
        const deletions = '*** Delete File: x\n'.repeat(operation - (changes[index - 1]?.operation ?? -1) - 1)
        return `${deletions}*** ${how === 'write' ? 'Add' : 'Update'} File: ${this.paths.of(path, cwd)}\n`
      })
      .join('')
    const given = new Set(namesIn(headings))
    return names.length === 0
      ? headings
      : `${headings}${['tee', ...names.filter((name) => !given.has(name))].join(' ')} `
  }

  private command(text: string, cwd: string | null): string {
    const { names, scripts, outputs, bulk } = shellEffects(text)
    // Any word after a `>` in a here-document passes for an output, so only the paths of real changes are given.
    const targets = outputs.filter((output) => {
      const target = resolvedPath(output, cwd)
      return this.changed.has(target) && this.doubts.has(pathKey(target))
    })
    const aliases = [...new Set(targets.map((target) => this.paths.of(target, cwd)))]
    const named = [...aliasesOf(this.dropped, names), ...aliasesOf(this.generators, names)]
    const words = [
      ...new Set(named.filter((name) => !aliases.some((alias) => fileName(alias) === name)).map(word)),
      ...aliases.map((alias) => `>${word(alias)}`),
      ...(outputs.length > 0 && aliases.length === 0 ? ['>_'] : []),
    ]
    const program = bulk && this.doubts.has(BULK) ? 'tar' : words.length > 0 ? ':' : null
    return [
      ...(program === null ? [] : [[program, ...words].join(' ')]),
      ...aliasesOf(this.generators, scripts).map((script) => word(`./${script}`)),
    ]
      .map((part) => `${part};`)
      .join('')
  }
}

function add(aliases: Map<string, Set<string>>, name: string, alias: string): void {
  aliases.set(nameKey(name), (aliases.get(nameKey(name)) ?? new Set<string>()).add(alias))
}

const aliasesOf = (aliases: Map<string, Set<string>>, names: readonly string[]): string[] => [
  ...new Set(names.flatMap((name) => [...(aliases.get(nameKey(name)) ?? [])])),
]
