// A copy of a session and its descendants that gives the same findings and holds none of their text.
import { allOf } from '../../census/collector.js'
import { familiesOf } from '../../census/family.js'
import { load } from '../../census/load.js'
import { reread, type Member } from '../../census/member.js'
import { dsh } from '../../harnesses/dsh/index.js'
import { eventCount } from '../../harnesses/dsh/peek-stream.js'
import { dshFormat } from '../../harnesses/dsh/reader.js'
import type { Row } from '../../harnesses/dsh/row.js'
import { compressBatches } from '../../logs/compress.js'
import type { JsonObject } from '../../session/json.js'
import { InputError, type Problem } from '../../session/session.js'
import { NOTICE_WORDS } from '../../session/notice.js'
import { WINDOW } from '../check/criteria.js'
import { Setbacks } from '../check/setbacks.js'
import { publicLabel, publicName, wordsPattern } from '../sharing/allowlist.js'
import type { Disguise } from './arguments.js'
import { judgementOf, type Judgement } from './compare.js'
import { withDescendants } from './descendants.js'
import { ChangedFiles, EffectStubs, droppedTargets, type Extracted } from './effects.js'
import { EventFiller } from './events.js'
import { Filler } from './filler.js'
import { PathAliases } from './paths.js'

export interface ExtractOptions {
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
  problems: Problem[]
}

/** `session` is a log, a folder or an id prefix. Nothing is written: each file comes with its content. */
export async function extract(session: string, options: ExtractOptions = {}): Promise<Extract> {
  const paths = await withDescendants(session, options.in ?? [])
  const loaded = await load(paths, {}, () => allOf({ setbacks: new Setbacks(), changed: new ChangedFiles() }))
  const members = loaded.selected
  const foreign = members.find(({ header }) => header.harness !== dsh.name)
  if (foreign) throw new InputError(`${foreign.file}: a ${foreign.header.harness} log; only DSH logs can be extracted`)
  const original = await judgementOf(loaded)
  const disguise = await disguiseOf(members)
  const groups = familyFolders(members)
  const folders = new Set<string>()
  const files: ExtractedLog[] = []
  for (const member of members) {
    const { id, formatVersion } = member.header
    const batches = await copyOf(member, disguise)
    const name = `session${formatVersion === 0 ? '' : `.v${formatVersion}`}.jsonl${options.plain ? '' : '.zstd'}`
    files.push({
      session: id,
      file: `${newFolder(groups.get(member.family) ?? '', publicName(id) ?? disguise.filler.word(id), folders)}/${name}`,
      source: member.file,
      content: options.plain
        ? Buffer.concat(batches.map((batch) => Buffer.from(batch)))
        : await compressBatches(batches),
    })
  }
  return { schema: 'cutoff.extract/1', files, original, problems: original.census.problems }
}

async function disguiseOf(members: readonly Extracted[]): Promise<Disguise> {
  const filler = new Filler()
  const paths = new PathAliases(
    members.map(({ header }) => header.cwd),
    members.flatMap(droppedTargets),
    filler,
  )
  const labels = new Map<string, string>()
  for (const { header, subagentLabel, children } of members)
    for (const label of [subagentLabel, ...children.values()])
      if (label !== null && !labels.has(label)) labels.set(label, await publicLabel(label, header.cwd))
  const cutCalls = new Set(
    members.flatMap(({ findings }) => findings.flatMap(({ calls }) => calls.map(({ id }) => id))),
  )
  return { filler, paths, stubs: new EffectStubs(members, paths), labels, ruled: ruledWords(members), cutCalls }
}

function ruledWords(members: readonly Extracted[]): RegExp[] {
  const findings = members.flatMap(({ detail }) => detail.setbacks.all.map(({ finding }) => finding))
  if (findings.length === 0) return []
  const names = findings.flatMap(({ calls }) => calls.flatMap(({ id, name }) => [id, name].filter(publicName)))
  const caps = findings.flatMap(({ cap }) => (cap === null ? [] : [...String(cap)].join(',?')))
  const capInTokens = new RegExp(`\\b(?:${[...new Set(caps)].join('|') || '(?!)'})[ -](?:output )?token`)
  const patterns = [...NOTICE_WORDS, WINDOW, capInTokens, wordsPattern([...new Set(names)])]
  return patterns.map(({ source }) => new RegExp(source, 'gi'))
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

const BATCH_CHARS = 1024 * 1024
const NOT_AN_EVENT = 'this line was damaged in the original'

/** Each event stays on its line, so a locator holds for both logs. */
async function copyOf(member: Member, disguise: Disguise): Promise<string[]> {
  const { header, damaged } = member
  const filler = new EventFiller(header.cwd, disguise)
  const batches: string[] = []
  let lines = 0
  let showsDamage = false
  const write = (text: string, line: number): void => {
    const skipped = line - lines - 1
    const gap = skipped > 0 && damaged && lines > 0 ? NOT_AN_EVENT : ''
    showsDamage ||= gap !== ''
    // The header has a batch of its own.
    if (batches.length < 2 || batches.at(-1)!.length > BATCH_CHARS) batches.push('')
    batches[batches.length - 1] += `${gap}${'\n'.repeat(skipped)}${text}\n`
    lines = line
  }
  let pending: Row[] = []
  let nextSeq = 0
  const flush = (): void => {
    const copies = filler.events(pending.map(({ event }) => event))
    for (const [index, { line }] of pending.entries()) write(JSON.stringify(copies[index]), line)
    pending = []
  }
  const format = dshFormat({
    verbatim: true,
    onHeader: (first: JsonObject, line) => write(JSON.stringify(filler.header(first)), line),
    onRow: (row, seq) => {
      // The reader ends a response where rows are lost, so the two parts are filled apart.
      if (damaged && (seq > nextSeq || row.line > (pending.at(-1)?.line ?? row.line) + 1)) flush()
      nextSeq = seq + eventCount(row)
      const [first] = pending
      if (first && isChunk(row) && (row.turn !== first.turn || row.step !== first.step)) flush()
      else if (first && ENDS_STREAM.has(row.type)) flush()
      pending.push(row)
      if (!isChunk(pending[0]!) || (row.data.chunk as JsonObject | undefined)?.type === 'finish') flush()
    },
  })
  await reread(member, () => ({ attempt(): void {} }), format)
  flush()
  if (damaged && !showsDamage) write(NOT_AN_EVENT, lines + 1)
  return batches
}

const isChunk = (row: Row): boolean => row.packed || row.type === 'assistant/chunk'

const ENDS_STREAM = new Set<Row['type']>([
  'assistant/message',
  'assistant/attempt',
  'step/start',
  'llm/retry-started',
  'turn/start',
  'turn/end',
])
