// The filler for the keys and the texts of one call's arguments, however they are spelled.
import { loopIn, type Loop } from '../../diagnoses/repetition.js'
import type { Action } from '../../session/tools.js'
import { ARGUMENT_KEYS, EDITOR_COMMANDS, PATH_KEYS } from '../sharing/vocabulary.js'
import type { Disguise } from './disguise.js'
import { isBlank } from './filler.js'
import { pieceFor } from './loops.js'

export class ValueFiller {
  constructor(
    private readonly action: Action,
    private readonly cwd: string | null,
    readonly disguise: Disguise,
  ) {}

  key(key: string): string {
    return ARGUMENT_KEYS.has(key) ? key : this.disguise.filler.word(key)
  }

  /** `key` is null for a text that lies deeper than an argument. Only a path or a label comes out shorter. */
  whole(text: string, key: string | null): string {
    const { paths, labels } = this.disguise
    if (PATH_KEYS.has(key ?? '') && key !== this.action.payloadKey) return paths.of(text, this.cwd)
    return (key === 'description' ? labels.get(text) : undefined) ?? this.start(text, key)
  }

  /** Of a text that was cut: the filler as far as any loop that it ends in, and that loop. */
  open(text: string, key: string | null): { head: string; loop: Loop | null } {
    return beforeLoop(text, loopIn(text), (start) => this.start(start, key))
  }

  private start(text: string, key: string | null): string {
    const { filler, stubs, starts } = this.disguise
    if (key === null || key !== this.action.payloadKey)
      return key === 'command' && EDITOR_COMMANDS.has(text) ? text : filler.text(text)
    const fill = (start: string): string => filler.text(start, stubs.of(this.action, this.cwd))
    const shared = starts.of(this.action, this.cwd, text)
    if (!shared) return fill(text)
    const [start, rest] = [text.slice(0, shared.chars), text.slice(shared.chars)]
    return unrolled(start, beforeLoop(start, shared.loop, fill)) + (isBlank(rest) ? rest : filler.text(rest))
  }
}

type Looped = ReturnType<ValueFiller['open']>

function beforeLoop(text: string, loop: Loop | null, fill: (start: string) => string): Looped {
  const head = fill(text.slice(0, loop?.start))
  // A stub can be longer than what comes before the loop.
  return { head, loop: loop && head.length < text.length ? { ...loop, start: head.length } : null }
}

export const unrolled = (text: string, { head, loop }: Looped): string =>
  loop ? head.padEnd(text.length, pieceFor(text, loop)) : head
