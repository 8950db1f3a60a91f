// A copy of a session and its descendants that gives the same findings and holds none of their text.
import { allOf } from '../../census/collector.js'
import { familiesOf } from '../../census/family.js'
import { load } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import { dsh } from '../../harnesses/dsh/index.js'
import type { Write } from '../../output/atomic.js'
import { sumOf } from '../../session/group.js'
import { InputError, type Problem } from '../../session/session.js'
import { Setbacks } from '../check/setbacks.js'
import type { NameOptions } from '../sharing/stand-ins.js'
import { judgementOf, type Judgement } from './compare.js'
import { writeCopy } from './copy.js'
import { disguiseOf } from './disguise.js'
import { ChangedFiles } from './effects.js'
import { withRelatives } from './relatives.js'

export interface ExtractOptions extends NameOptions {
  /** Where to look for a session id and for descendants. By default, the DSH home, or around the given log. */
  in?: readonly string[]
  /** Plain JSONL, which a diff can show, in place of zstd. */
  plain?: boolean
}

export interface ExtractedLog {
  session: string
  /** Relative to the output folder. */
  file: string
  /** The log that it is a copy of. */
  source: string
  content: Buffer
}

export interface Extract {
  schema: 'cutoff.extract/1'
  files: ExtractedLog[]
  /** What the copies must give too. */
  original: Judgement
  /** Sessions that were not asked for, and are in it because a dropped call's fate rests on their family. */
  added: string[]
  problems: Problem[]
}

export interface PlannedLog extends Omit<ExtractedLog, 'content'> {
  content(write: Write): Promise<void>
}

/** Each copy is made when its `content` is called, so none has to fit in memory. Call them in order. */
export async function planExtract(
  session: string,
  { in: within = [], plain = false, keepNames = false }: ExtractOptions,
): Promise<Omit<Extract, 'files'> & { files: PlannedLog[]; storedBytes: number }> {
  const { paths, added } = await withRelatives(session, within)
  const loaded = await load(paths, {}, () => allOf({ setbacks: new Setbacks(), changed: new ChangedFiles() }))
  const members = loaded.selected
  const foreign = members.find(({ header }) => header.harness !== dsh.name)
  if (foreign) throw new InputError(`${foreign.file}: a ${foreign.header.harness} log; only DSH logs can be extracted`)
  const original = await judgementOf(loaded)
  const disguise = await disguiseOf(members, keepNames)
  const groups = familyFolders(members)
  const folders = new Set<string>()
  const files = members.map((member): PlannedLog => {
    const { id, formatVersion } = member.header
    const name = `session${formatVersion === 0 ? '' : `.v${formatVersion}`}.jsonl${plain ? '' : '.zstd'}`
    return {
      session: id,
      file: `${newFolder(groups.get(member.family) ?? '', disguise.names.of('session', id), folders)}/${name}`,
      source: member.file,
      async content(write): Promise<void> {
        await writeCopy(member, disguise, plain, write)
        if (member === members.at(-1)) original.standIns = disguise.names.standIns.all
      },
    }
  })
  const storedBytes = sumOf(members, ({ storedLength }) => storedLength)
  return { schema: 'cutoff.extract/1', files, original, added, storedBytes, problems: original.census.problems }
}

/** `session` is a log, a folder or an id prefix. Nothing is written: each file comes with its content. */
export async function extract(session: string, options: ExtractOptions = {}): Promise<Extract> {
  const { storedBytes: _, ...plan } = await planExtract(session, options)
  const files: ExtractedLog[] = []
  for (const file of plan.files) {
    const chunks: Buffer[] = []
    await file.content(async (chunk) => void chunks.push(Buffer.from(chunk)))
    files.push({ ...file, content: Buffer.concat(chunks) })
  }
  return { ...plan, files }
}

/** Where ids repeat, a child links to the nearest log with its parent's id, so each family needs a folder. */
function familyFolders(members: readonly Member[]): Map<unknown, string> {
  if (new Set(members.map(({ header }) => header.id)).size === members.length) return new Map()
  const families = familiesOf(members.toSorted((a, b) => (a.file < b.file ? -1 : 1)))
  const digits = String(families.length).length
  return new Map(families.map((family, index) => [family, `${String(index + 1).padStart(digits, '0')}/`]))
}

const LONGEST_FOLDER_NAME = 100

/** Named after the id, as DSH names it, and distinct on a disk that ignores case. */
function newFolder(within: string, id: string, taken: Set<string>): string {
  const escape = (unit: string): string => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`
  const stem = within + (id.replace(/^\.|[^\w.-]/g, escape).slice(0, LONGEST_FOLDER_NAME) || '~')
  let folder = stem
  for (let count = 2; taken.has(folder.toLowerCase()); count++) folder = `${stem}~${count}`
  taken.add(folder.toLowerCase())
  return folder
}
