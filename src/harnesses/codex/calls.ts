// Codex's calls, which hold JSON, a patch or a script, and its outputs, which have no error flag.
import { peek, read } from '../../logs/skim.js'
import { streamedText, readArguments } from '../../session/arguments.js'
import { asArray, asNumber, asObject, asString, parseObject, type JsonObject } from '../../session/json.js'
import { isWholePatch } from '../../session/patch.js'
import type { ToolRun } from '../../session/session.js'
import type { CallResult, LoggedCall } from '../transcript/attempt.js'
import { leftOpen, patchArguments } from '../transcript/patch-calls.js'
import { SkimmedResult, textOf, textsIn } from '../transcript/skimmed.js'
import { openPatchIn } from './script.js'

type Parsed = Pick<LoggedCall, 'input' | 'unparsed'>

/** `["bash", "-lc", script]` stands for its script. */
function commandOf(words: unknown): string {
  const all = asArray(words).flatMap((word) => asString(word) ?? [])
  return all.length === 3 && /^[-/]\w*c(?:ommand)?$/i.test(all[1]!) ? all[2]! : all.join(' ')
}

export class CodexCall implements LoggedCall {
  readonly id: string
  readonly name: string
  result: CallResult | undefined
  private parsed: Parsed | null = null

  constructor(
    private readonly item: JsonObject,
    readonly line: number,
    readonly time: number | null,
  ) {
    this.id = asString(item.call_id) ?? ''
    this.name = item.type === 'local_shell_call' ? 'shell' : (asString(item.name) ?? '')
  }

  get input(): JsonObject {
    return (this.parsed ??= this.parse()).input
  }

  get unparsed(): LoggedCall['unparsed'] {
    const wasUnderstood = this.result && this.result.outcome !== 'failed' && this.item.status !== 'incomplete'
    return wasUnderstood ? undefined : (this.parsed ??= this.parse()).unparsed
  }

  get rawChars(): number | undefined {
    return asString(read(this.item.arguments ?? this.item.input))?.length
  }

  private parse(): Parsed {
    const logged = read(this.item.arguments ?? this.item.input ?? this.item.action)
    const text = asString(logged) ?? JSON.stringify(logged ?? {})
    const isIncomplete = this.item.status === 'incomplete'
    const cut = (values: JsonObject): Parsed => ({
      input: {},
      unparsed: { text: leftOpen(values), abridged: false },
    })
    if (this.item.type !== 'custom_tool_call') {
      const input = text.trim() === '' && !isIncomplete ? {} : parseObject(text)
      const patch = this.name === 'apply_patch' ? streamedText(readArguments(text), 'input') : null
      if (patch !== null) return input ? { input: patchArguments(patch) } : cut(patchArguments(patch))
      if (!input) return { input: {}, unparsed: { text, abridged: false } }
      return { input: Array.isArray(input.command) ? { ...input, command: commandOf(input.command) } : input }
    }
    if (this.name === 'apply_patch')
      return isWholePatch(text) ? { input: patchArguments(text) } : cut(patchArguments(text))
    if (this.name !== 'exec') return isIncomplete ? cut({ input: text }) : { input: { input: text } }
    const didNotParse = this.result?.outcome === 'failed' && /^SyntaxError/m.test(this.result.text)
    const open = isIncomplete || didNotParse ? openPatchIn(text) : null
    if (open?.isAll) return cut(patchArguments(open.patch))
    return open || isIncomplete ? cut({ code: text }) : { input: { code: text } }
  }
}

/** These look at the start of an output as JSON, in which a line ends with an escape. */
const SAYS_EXIT = /(?:^"|\\n)(?:Exit code: |Process exited with code )(-?\d+)/
const SAYS_RUNNING = /^"Script running|\\nProcess running with session/
const SAYS_FAILURE =
  /^"(?:Script (?:failed|terminated)|apply_patch verification failed|failed to |unsupported (?:custom tool )?call|\w+ failed|[\w -]{0,30}(?:aborted|rejected)\b|execution error|err(?:or)?:)/i
const SAYS_SUCCESS = /^"(?:Script completed|Success\.)/
const HEAD_CHARS = 160
const RUN_BY_CODEX = new Set(['apply_patch', 'exec', 'exec_command', 'shell', 'shell_command', 'write_stdin'])

/** Only the harness's own words count, which come before what a command printed. */
function verdictIn(text: string): CallResult['outcome'] | null {
  if (text.startsWith('"{')) return null
  const [own = ''] = text.split('Output:', 1)
  const code = SAYS_EXIT.exec(own)?.[1]
  if (code !== undefined) return code === '0' ? 'succeeded' : 'failed'
  return SAYS_SUCCESS.test(own)
    ? 'succeeded'
    : SAYS_RUNNING.test(own)
      ? 'unknown'
      : SAYS_FAILURE.test(own)
        ? 'failed'
        : null
}

export const resultOf = (output: unknown, line: number): CallResult =>
  new SkimmedResult(verdictIn(peek(textsIn(output)[0], HEAD_CHARS)) ?? 'unknown', output, line)

/** For a result whose start says nothing. Earlier releases give the exit code in JSON, or after the whole command. */
export function outcomeOf({ name }: LoggedCall, output: unknown): CallResult['outcome'] {
  if (!RUN_BY_CODEX.has(name)) return 'succeeded'
  const text = textOf(output).replace(/^Wall time.*\nOutput:\n(?=Exit code|\{"output")/, '')
  const code = asObject(parseObject(text)?.metadata).exit_code
  if (typeof code === 'number') return code === 0 ? 'succeeded' : 'failed'
  return (
    verdictIn(JSON.stringify(text.replace(/^Command: [^]*?\n(?=Chunk ID: )/, '').slice(0, HEAD_CHARS))) ?? 'unknown'
  )
}

type Place = Pick<ToolRun, 'callId' | 'line' | 'time' | 'cwd'>

/** One run for each file of a `FileChange`. Its paths are absolute. */
export function fileRuns(changes: unknown, succeeded: boolean, place: Place): ToolRun[] {
  return Object.entries(asObject(read(changes))).flatMap(([path, change]) => {
    const { type, content, unified_diff: diff, move_path: movedTo } = asObject(change)
    if (type === 'delete') return []
    const update = { input: `*** Update File: ${asString(movedTo) ?? path}\n${asString(diff) ?? ''}` }
    const values = type === 'add' ? { path, content } : update
    return { ...place, name: 'apply_patch', result: succeeded ? 'succeeded' : 'failed', arguments: () => values }
  })
}

export const commandRun = ({ command, exit_code: code }: JsonObject, place: Place): ToolRun => ({
  ...place,
  name: 'exec_command',
  result: typeof code !== 'number' ? 'unknown' : asNumber(code) === 0 ? 'succeeded' : 'failed',
  arguments: () => ({ cmd: commandOf(read(command)) }),
})
