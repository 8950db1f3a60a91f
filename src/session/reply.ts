import { readArguments } from './arguments.js'
import { sumOf } from './group.js'
import type { JsonObject } from './json.js'
import { USUAL_TOOLS, actionOf, type ToolTable } from './tools.js'

export interface Usage {
  /** The whole input, cached parts included. */
  promptTokens: number | null
  /** Includes reasoning. */
  outputTokens: number
  reasoningTokens: number | null
}

export interface Limits {
  /** One response's `max_tokens`. */
  cap: number | null
  /** Prompt and output together. */
  contextWindow: number | null
}

/** How a stream that ran to its end was reported to end. */
export type NormalFinish = 'stop' | 'tool-calls' | 'max-tokens'

export const streamedToEnd = (finish: string): finish is NormalFinish =>
  finish === 'stop' || finish === 'tool-calls' || finish === 'max-tokens'

export type BlockKind = 'reasoning' | 'text' | 'tool-call'

/** A piece of one block. Blocks are named by `index` and may interleave. */
export interface Delta {
  type: BlockKind
  index: number
  text: string
  id?: string | null
  name?: string | null
  /** The call's input is plain text, not JSON. */
  plain?: boolean
  /** The block as its provider gave it, with any signature. The latest wins. Only a codec reads it. */
  native?: JsonObject
}

export interface Call {
  id: string
  name: string
  /** The joined deltas, never an adapter's repaired copy. */
  arguments: string
  /** The arguments parse as a JSON object, and were not closed before their main text. */
  complete: boolean
  /** The log kept only a repaired or shortened copy of a cut call, so how much of it streamed is unknown. */
  abridged?: true
  /** It came as this many characters of markup in the text, from which `arguments` is rebuilt. */
  markupChars?: number
  /** Of an abridged call's arguments as they streamed, where the log gives that. */
  wholeBytes?: number
  /** Its tool takes plain text, which `arguments` holds as `input`. */
  plain?: true
  /** It came as a patch or a script of this many characters, from which `arguments` is rebuilt. */
  rawChars?: number
}

/** The length of its arguments as the model sent them. */
export const sentChars = (call: Call): number => call.markupChars ?? call.rawChars ?? call.arguments.length

/** What a model streamed in one attempt. */
export interface Reply {
  reasoning: string
  text: string
  calls: Call[]
  /** The block that was streaming last. */
  endedIn: BlockKind | null
  /** Non-empty deltas. Each holds at least one token. */
  deltas: number
}

export const streamedChars = ({ reasoning, text, calls }: Reply): number =>
  reasoning.length + text.length + sumOf(calls, (call) => call.markupChars ?? call.arguments.length)

export interface ReplyBlock extends Delta {
  id: string
  name: string
  /** The provider closed it. */
  ended?: boolean
}

const isWhole = (text: string): boolean => text.trimEnd().endsWith('}') && readArguments(text).state === 'complete'

/** Some servers close a cut call, and leave out the argument that was streaming. */
export function lacksMainText(name: string, args: string, tools: ToolTable): boolean {
  const parsed = readArguments(args)
  const { kind, payloadKey } = actionOf(name, parsed, tools)
  return parsed.state === 'complete' && kind !== 'delegate' && payloadKey !== null && !(payloadKey in parsed.values)
}

/** Joins deltas into a reply. Log readers and the engine share it, so both judge a call alike. */
export class ReplyBuilder {
  private readonly blocks = new Map<number, ReplyBlock>()
  private last: ReplyBlock | null = null
  private deltas = 0

  /** `count` is the number of non-empty deltas that `delta` stands for. */
  add(delta: Delta, count: number = delta.text ? 1 : 0): void {
    let block = this.blocks.get(delta.index)
    if (!block)
      this.blocks.set(delta.index, (block = { type: delta.type, index: delta.index, id: '', name: '', text: '' }))
    block.id ||= delta.id ?? ''
    block.name ||= delta.name ?? ''
    block.text += delta.text
    if (delta.plain) block.plain = true
    if (delta.native) block.native = delta.native
    this.deltas += count
    this.last = block
  }

  hasText(index: number): boolean {
    return Boolean(this.blocks.get(index)?.text)
  }

  /** Names a block without making it the last one. Its text is used only where no delta carried any. */
  close(delta: Delta): void {
    const block = this.blocks.get(delta.index)
    const last = block ? this.last : null
    // For a call that got no argument text, `{}` is the adapter's placeholder and not the model's.
    const ignored = this.hasText(delta.index) || (delta.type === 'tool-call' && delta.text === '{}')
    this.add({ ...delta, text: ignored ? '' : delta.text }, 0)
    this.last = last ?? this.last
  }

  end(index: number, native?: JsonObject): void {
    const block = this.blocks.get(index)
    if (block) Object.assign(block, { ended: true }, native && { native })
  }

  get all(): ReplyBlock[] {
    return [...this.blocks.values()]
  }

  /**
   * Empty arguments mean "none", and an absent one is the model's choice, except in the last block of a stream that
   * `stoppedEarly`. With `cutsLastCall`, a call there is cut whatever it holds.
   */
  build(stoppedEarly: boolean, tools: ToolTable = USUAL_TOOLS, cutsLastCall: boolean = false): Reply {
    const blocks = this.all
    const textOf = (type: BlockKind): string => blocks.map((block) => (block.type === type ? block.text : '')).join('')
    const callOf = (block: ReplyBlock): Call => {
      const { id, name, text, plain } = block
      const showsEnd = !plain && text.trim() !== ''
      const isCut =
        block === this.last && (cutsLastCall || (stoppedEarly && (!showsEnd || lacksMainText(name, text, tools))))
      if (!plain) return { id, name, arguments: text, complete: !isCut && (!showsEnd || isWhole(text)) }
      const json = JSON.stringify({ input: text })
      return { id, name, arguments: isCut ? json.slice(0, -'"}'.length) : json, complete: !isCut, plain }
    }
    return {
      reasoning: textOf('reasoning'),
      text: textOf('text'),
      calls: blocks.filter((block) => block.type === 'tool-call').map(callOf),
      endedIn: this.last?.type ?? null,
      deltas: this.deltas,
    }
  }
}
