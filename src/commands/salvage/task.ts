// Which of a session's prompts make up the task that it is working on.
import { fileName } from '../../census/paths.js'
import type { Input, SessionHeader, TurnEnd } from '../../session/session.js'

/**
 * A shorter prompt leans on the one before it: "yes, do it" after a turn that completed, or "go on from where you
 * stopped" after one that did not. Bytes weigh Chinese fairly.
 */
const LEAST_BYTES = { completed: 16, otherwise: 48 }
const MOST_PROMPTS = 8

export interface Prompt {
  text: string
  line: number
  /** It was not sent in the middle of a turn. */
  opensTurn: boolean
}

export class TaskFollower {
  private prompts: readonly Prompt[] = []
  private isInTurn = false
  private leastBytes = 0

  constructor(private readonly origin: SessionHeader['origin']) {}

  input(text: string, { source, line }: Input): void {
    if (source !== 'user' || text.trim() === '') return
    const opensTurn = !this.isInTurn
    this.isInTurn = true
    // A subagent has one task: what it was sent to do.
    const isNewTask = opensTurn && this.origin !== 'subagent' && Buffer.byteLength(text.trim()) >= this.leastBytes
    this.prompts = bounded([...(isNewTask ? [] : this.prompts), { text, line, opensTurn }])
  }

  turnEnd({ ending }: TurnEnd): void {
    this.leastBytes = LEAST_BYTES[ending === 'completed' ? ending : 'otherwise']
    this.isInTurn = false
  }

  /** However short, a prompt that names the file at `path` stands by itself. */
  taskFor(path: string | null): readonly Prompt[] {
    const name = path === null || this.origin === 'subagent' ? '' : fileName(path)
    const start = this.prompts.findLastIndex(({ text, opensTurn }) => opensTurn && text.toLowerCase().includes(name))
    return name === '' || start < 1 ? this.prompts : this.prompts.slice(start)
  }
}

/** The first and the latest. */
const bounded = (prompts: readonly Prompt[]): readonly Prompt[] =>
  prompts.filter((_, place) => place === 0 || place > prompts.length - MOST_PROMPTS)

/** The tasks of one session's attempts at one file, as one: a later one may only say to try again. */
export const joinedTask = (tasks: readonly (readonly Prompt[])[]): string[] =>
  bounded([...new Set(tasks.flat())].sort((a, b) => a.line - b.line))
    .map(({ text }) => text)
    .filter((text, place, texts) => text !== texts[place - 1])
