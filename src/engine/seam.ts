// A checked join of text, made while its follow-up streams. What it lets through is never taken back.
import { echoesNotice } from './notices.js'
import { LEAST_REPEAT, afterRepeat, characterAt, commonStart, overlapOf } from './repeats.js'

/** Text waits behind this much more, so that an echo of the notice is caught before any of it is out. */
const HELD_CHARS = 2 * LEAST_REPEAT

export class Seam {
  /** The follow-up first repeats the end of the kept text, and then has to leave that text behind. */
  private state: 'repeating' | 'leaving' | 'joined' | 'failed'
  private held = ''
  /** Until it is joined: the first place in the kept text that holds all that is held, or -1. */
  private at = 0
  /** How much is held, less the blank space at its start. */
  private found = 0

  /** A `prefilled` follow-up holds only what follows, and so does one to an answer with no text. */
  constructor(
    private readonly kept: string,
    prefilled: boolean,
    private readonly emit: (text: string) => void,
  ) {
    this.state = prefilled || kept.trim() === '' ? 'leaving' : 'repeating'
  }

  /** False once the follow-up is known not to fit. */
  add(text: string): boolean {
    this.hold(text)
    if (this.state === 'repeating' && this.at < 0) this.cross()
    if (this.at < 0 && this.held.length > HELD_CHARS)
      this.release(characterAt(this.held, this.held.length - HELD_CHARS))
    return this.state !== 'failed'
  }

  end(): boolean {
    if (this.state === 'repeating') this.cross()
    this.release(this.held.length)
    return this.state !== 'failed'
  }

  private hold(text: string): void {
    this.held += text
    if (this.at < 0) return
    const more = this.found === 0 ? text.trimStart() : text
    if (!this.kept.startsWith(more, this.at + this.found)) this.at = this.kept.indexOf(this.held.trimStart(), this.at)
    this.found += more.length
  }

  private cross(): void {
    const rest = afterRepeat(this.kept, this.held)
    ;[this.state, this.held, this.at, this.found] = [rest === null ? 'failed' : 'leaving', '', 0, 0]
    this.hold(rest ?? '')
  }

  /** It starts the answer again, says its last words once more, or has nothing but what was said: a model in a loop. */
  private get goesRound(): boolean {
    const [kept, added] = [this.kept.trim(), this.held.trimStart()]
    const repeats = [commonStart(kept, added), overlapOf(kept, added)]
    return repeats.some(({ length }) => length >= LEAST_REPEAT) || (this.at >= 0 && added.length > HELD_CHARS)
  }

  private release(length: number): void {
    if ((this.state === 'leaving' && this.goesRound) || echoesNotice(this.held, this.kept)) this.state = 'failed'
    if (this.state === 'failed') return
    this.state = 'joined'
    if (length > 0) this.emit(this.held.slice(0, length))
    this.held = this.held.slice(length)
  }
}
