// One answer, joined across its cuts and stalls by the policy's rule.
import type { Message } from '../session/message.js'
import type { Call, ReplyBlock } from '../session/reply.js'
import { stitchLoosely } from './overlap.js'
import type { Run } from './run.js'
import { Seam } from './seam.js'
import { joinExactly } from './stitch.js'

/** One response's part in the answer. */
export interface Joining {
  /** False once the response is known not to fit. */
  follow(text: string): boolean
  /** With all its text. False if it did not fit. */
  end(text: string): boolean
}

/** Blocks are kept only where a codec could need them. */
export function said(text: string, blocks: readonly ReplyBlock[], calls: Call[] = []): Message {
  const needsBlocks = blocks.some(({ type, native }) => type === 'reasoning' || native)
  return { role: 'assistant', text, calls, ...(needsBlocks && { native: blocks }) }
}

export class Answer {
  text = ''
  /** The texts that went into it, as they streamed. */
  pieces: string[] = []

  /** An `aside` is what a model says about a notice, which is not for the reader. */
  constructor(
    private readonly run: Run,
    readonly aside: boolean = false,
  ) {}

  /** `continues`: the response is asked to go on from the text so far. */
  begin(continues: boolean, prefilled: boolean = false): Joining {
    const { policy, ports } = this.run
    const tell = (text: string): void => void (this.aside || ports.onText?.(text))
    if (policy.joins === 'checked' && continues) {
      const seam = new Seam(this.text, prefilled, (text) => ((this.text += text), tell(text)))
      return { follow: (text) => seam.add(text), end: () => seam.end() }
    }
    return {
      follow: (text) => (policy.joins === 'checked' && tell(text), true),
      end: (text): boolean => {
        const joined = (policy.joins === 'loose' ? stitchLoosely : joinExactly)(this.text, text)
        if (joined === null) return false
        this.text = joined
        this.pieces.push(text)
        return true
      },
    }
  }

  /** Gives a function that takes back all that is joined from now on, where that can be done. */
  mark(): () => void {
    const [text, pieces] = [this.text, [...this.pieces]]
    return () => void (this.run.policy.joins === 'checked' || Object.assign(this, { text, pieces: [...pieces] }))
  }
}
