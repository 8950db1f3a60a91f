// The messages that the model sees, in tokens. A log counts only whole prompts, so the growth from one prompt to the
// next is shared out, by size, among the messages that came between them.
import { sumSimple as sum } from 'simple-statistics'
import { PARTS, type HistoryMessage, type Part } from '../../harnesses/dsh/history.js'

export interface Weighed extends HistoryMessage {
  tokensPerByte: number
}

/** Estimated tokens. `unexplained` is the part of a logged prompt that the log's text does not account for. */
export type Parts = Record<Part | 'unexplained', number>

export interface Breakdown {
  promptTokens: number
  parts: Parts
  /** `results`, by the tool that gave them. */
  resultsByTool: Record<string, number>
}

const USUAL_TOKENS_PER_BYTE = 1 / 3.5
/** Growth outside this range is not from text alone: the prompt holds an image, say, or left something out. */
const PLAUSIBLE_TOKENS_PER_BYTE = [1 / 8, 1 / 1.5] as const

const bytesOf = ({ bytes }: HistoryMessage): number => sum(Object.values(bytes))
export const tokensOf = (message: Weighed): number => bytesOf(message) * message.tokensPerByte

/** Whole numbers in proportion to the weights, which add up to `total`. */
function sharedOut(total: number, weights: readonly [string, number][]): [string, number][] {
  const scale = total / (sum(weights.map(([, weight]) => Math.max(0, weight))) || 1)
  let passed = 0
  return weights.map(([name, weight]) => {
    const start = Math.round(passed)
    passed += Math.max(0, weight) * scale
    return [name, Math.round(passed) - start]
  })
}

export class ContextView {
  readonly messages: Weighed[] = []
  private header: Weighed | null = null
  /** Messages that no logged prompt has held yet. */
  private readonly fresh = new Set<Weighed>()
  private readonly parts = Object.fromEntries(PARTS.map((part) => [part, 0])) as Record<Part, number>
  private readonly byTool = new Map<string, number>()
  private readonly measured = { tokens: 0, bytes: 0 }
  /** The last logged prompt, less the estimate of it. */
  private offset = 0

  /** The system prompt and tool schemas, with whatever is unexplained. */
  get fixedTokens(): number {
    return this.parts.system + this.parts.tools + Math.max(0, this.offset)
  }

  /** Below 1 when the prompt is known to be smaller than the messages in it suggest. */
  get scale(): number {
    return this.offset < 0 && this.total > 0 ? Math.max(0, 1 + this.offset / this.total) : 1
  }

  setHeader(message: HistoryMessage): void {
    if (this.header && bytesOf(this.header) === bytesOf(message)) return
    if (this.header) this.remove(this.header)
    this.header = this.add(message)
  }

  append(message: HistoryMessage): Weighed {
    const added = this.add(message)
    this.messages.push(added)
    return added
  }

  /** An end that damage took from the log is stood in for by the nearest message inside the range. */
  replace(message: HistoryMessage, [start, end]: readonly [number, number]): { added: Weighed; hidden: Weighed[] } {
    const { messages } = this
    const isInside = ({ seq }: Weighed): boolean => seq >= start && seq <= end
    const exact = (seq: number): number => messages.findLastIndex((other) => other.seq === seq)
    const first = exact(start) >= 0 ? exact(start) : messages.findIndex(isInside)
    const last = exact(end) >= 0 ? exact(end) : messages.findLastIndex(isInside)
    if (first < 0 || last < first) return { added: this.append(message), hidden: [] }
    const added = this.add(message)
    const hidden = messages.splice(first, last - first + 1, added)
    for (const old of hidden) this.remove(old)
    return { added, hidden }
  }

  /** A request goes out with the view as it stands. The parts add up to its prompt. */
  request(loggedTokens: number | null): Breakdown {
    if (loggedTokens !== null) this.calibrate(loggedTokens)
    const promptTokens = loggedTokens ?? Math.max(0, Math.round(this.total + this.offset))
    // Many providers leave old reasoning out, so that is the first to go when the prompt is smaller than expected.
    const reasoning = Math.max(0, this.parts.reasoning + Math.min(0, this.offset))
    const rest = this.total - this.parts.reasoning + reasoning
    const sizes = { ...this.parts, reasoning, unexplained: Math.max(0, promptTokens - rest) }
    const parts = Object.fromEntries(sharedOut(promptTokens, Object.entries(sizes))) as Parts
    const tools = sharedOut(parts.results, [...this.byTool]).filter(([, tokens]) => tokens > 0)
    return { promptTokens, parts, resultsByTool: Object.fromEntries(tools) }
  }

  private get total(): number {
    return sum(Object.values(this.parts))
  }

  private calibrate(loggedTokens: number): void {
    const fresh = [...this.fresh]
    const bytes = sum(fresh.map(bytesOf))
    const growth = loggedTokens - this.offset - this.total + sum(fresh.map(tokensOf))
    const [least, most] = PLAUSIBLE_TOKENS_PER_BYTE
    if (growth / bytes >= least && growth / bytes <= most) {
      this.measured.tokens += growth
      this.measured.bytes += bytes
      for (const message of fresh) {
        this.count(message, -1)
        message.tokensPerByte = growth / bytes
        this.count(message, 1)
      }
    }
    this.fresh.clear()
    this.offset = loggedTokens - this.total
  }

  private add(message: HistoryMessage): Weighed {
    const { tokens, bytes } = this.measured
    const weighed = { ...message, tokensPerByte: bytes > 0 ? tokens / bytes : USUAL_TOKENS_PER_BYTE }
    this.fresh.add(weighed)
    this.count(weighed, 1)
    return weighed
  }

  private remove(message: Weighed): void {
    this.fresh.delete(message)
    this.count(message, -1)
  }

  private count(message: Weighed, sign: 1 | -1): void {
    for (const part of PARTS) this.parts[part] += sign * (message.bytes[part] ?? 0) * message.tokensPerByte
    if (message.kind !== 'result') return
    const tool = message.tool ?? 'unknown'
    this.byTool.set(tool, (this.byTool.get(tool) ?? 0) + sign * tokensOf(message))
  }
}
