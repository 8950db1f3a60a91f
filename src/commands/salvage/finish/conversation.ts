// What led up to a cut, as text. Sent as messages it would be refused: logs lack the reasoning's signatures.
import type { Collector } from '../../../census/collector.js'
import { reread, type Member } from '../../../census/member.js'
import type { Finding } from '../../../session/finding.js'
import type { Attempt } from '../../../session/session.js'

const CHARS_PER_TOKEN = 4
const LEAST_TOKENS = 16_000
const USUAL_TOKENS = 100_000

export const tagged = (tag: string, text: string): string => `<${tag}>\n${text}\n</${tag}>`

class Conversation implements Collector {
  readonly parts: string[] = []
  private chars = 0
  private isOver = false

  constructor(private readonly cut: Finding) {}

  input(text: string): void {
    this.add('user', text)
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    const isCut = finding === this.cut
    if (this.isOver || (attempt.isAside && !isCut)) return
    if (attempt.isAside) this.chars = this.parts.length = 0
    const { reasoning, text, calls } = attempt.reply()
    if (isCut) this.add('reasoning', reasoning)
    this.add('assistant', text)
    for (const call of calls) if (call.complete && !isCut) this.add('call', `${call.name} ${call.arguments}`)
    if (!isCut) for (const output of attempt.outputs()) this.add('result', output.text())
    this.isOver = isCut
  }

  /** A log outlasts its compactions, so only about as much is kept as the cut request held. */
  private add(tag: string, text: string): void {
    if (this.isOver || text.trim() === '') return
    const part = tagged(tag, text)
    const most = CHARS_PER_TOKEN * Math.max(LEAST_TOKENS, this.cut.promptTokens ?? USUAL_TOKENS)
    this.parts.push(part)
    for (this.chars += part.length; this.chars > most;) this.chars -= this.parts.shift()!.length
  }
}

export const conversationBefore = async (member: Member, cut: Finding): Promise<string> =>
  (await reread(member, () => new Conversation(cut))).parts.join('\n')
