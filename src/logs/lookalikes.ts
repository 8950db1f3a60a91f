// A file that no reader takes may still hold a session: spoiled, packed, or from an unknown harness. It must be named,
// and not passed over with the build logs. These go by raw text, which need not parse.
import { InputError } from '../session/session.js'
import { NotALog } from './problems.js'

/** Each list is met by a line that has all of its parts. */
type Signs = readonly (readonly RegExp[])[]

const HEADER = [/"type": ?"session(?:_meta)?"/, /"(?:cwd|createdAt)":/]
const DSH_EVENT = [/"type": ?"(?:turn|step|request|user|assistant|tool)\/[a-z-]+"/, /"seq": ?\d/]
const RECORDS: Signs = [
  HEADER,
  DSH_EVENT,
  [/"parentUuid":/, /"(?:type|role)": ?"(?:user|assistant|model)"/],
  [/"(?:role|type)": ?"(?:assistant|model|gemini)"/, /"(?:(?:stop|finish)_?reason|usage(?:Metadata)?|tokens)":/i],
  [/"type": ?"(?:response_item|turn_context)"/, /"payload":/],
]
const STREAM_JSON: Signs = [
  [/"session_id":/, /"type": ?"system"/, /"subtype": ?"init"/],
  [/"session_id":/, /"type": ?"(?:assistant|user|stream_event)"/, /"(?:parent_tool_use_id|message)":/],
  [/"session_id":/, /"type": ?"result"/, /"num_turns":/],
]

const shows = (line: string, signs: Signs): boolean =>
  /^\s*[[{]/.test(line) && signs.some((parts) => parts.every((part) => part.test(line)))

export const looksLikeRecord = (line: string): boolean => shows(line, RECORDS) || shows(line, STREAM_JSON)

const CLAUDE_CODE = '--harness claude-code (~/.claude/projects)'
const QWEN_CODE = '--harness qwen-code (~/.qwen/projects)'

/** For a file that no reader takes, given those of its lines that look like records. */
export function lookalikeError(lines: readonly string[]): InputError {
  const has = (signs: Signs): boolean => lines.some((line) => shows(line, signs))
  if (has(STREAM_JSON)) {
    const ways = has([[/"claude_code_version":/]])
      ? [CLAUDE_CODE]
      : has([[/"qwen_code_version":/]])
        ? [QWEN_CODE]
        : [CLAUDE_CODE, QWEN_CODE]
    return new InputError(
      `the stream-json output of a headless run, not its session log; read that with ${ways.join(' or ')}`,
    )
  }
  return new InputError(
    has([DSH_EVENT])
      ? 'it holds DSH events, but its first line is not a session header'
      : 'it looks like a session log, but is too damaged to recognise, or of a harness that this release does not read',
  )
}

const OPENING = /^\s*\{\s*(?:"type": ?"(?:session|session_meta|queue-operation)"|"(?:parentUuid|uuid)":)/
const PEEKED_BYTES = 16_384

const linesOf = (bytes: Buffer, encoding?: string): string[] => new TextDecoder(encoding).decode(bytes).split('\n')

/** For a file whose name is no log's, which is read only if its start is one's. */
export function opensLikeLog(bytes: Buffer): boolean {
  const lines = linesOf(bytes.subarray(0, PEEKED_BYTES))
  return OPENING.test(lines.slice(0, 2).join('')) || (lines.length > 2 && lines.slice(0, 2).every(looksLikeRecord))
}

function gunzipped(bytes: Buffer): Buffer {
  const { constants, gunzipSync } = process.getBuiltinModule('node:zlib')
  try {
    return gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH })
  } catch {
    return Buffer.alloc(0)
  }
}

const UTF_16 = 'saved as UTF-16: save it as UTF-8'
const WRAPPERS: readonly [start: string, message: string, linesIn: (bytes: Buffer) => string[]][] = [
  ['PK\x03\x04', 'a ZIP inside a ZIP, or under the name of a log: unzip it first', (): string[] => []],
  ['\x1f\x8b', 'compressed with gzip: decompress it first', (bytes): string[] => linesOf(gunzipped(bytes))],
  ['\xff\xfe', UTF_16, (bytes): string[] => linesOf(bytes, 'utf-16le')],
  [
    '\xfe\xff',
    UTF_16,
    (bytes): string[] => linesOf(Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16(), 'utf-16le'),
  ],
]

/** An archive starts with the name of its first entry, which damage further on leaves readable. */
export const namesLog = (start: Buffer): boolean => /\.jsonl/.test(start.toString('latin1', 0, 512))

/** Throws for a file in a wrapper that is not read. */
export function refuseWrapped(bytes: Buffer): void {
  const start = bytes.toString('latin1', 0, 4)
  const [, message, linesIn] = WRAPPERS.find(([magic]) => start.startsWith(magic)) ?? []
  if (!linesIn) return
  const holdsLog = linesIn(bytes.subarray(0, PEEKED_BYTES)).some(looksLikeRecord) || namesLog(bytes)
  throw holdsLog ? new InputError(message) : new NotALog(message)
}
