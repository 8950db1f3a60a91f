// What a summary keeps of a dropped call's text, so that lost work can be listed with no log open.
import { contentOf } from './content.js'
import { digestOf } from './delivery-keys.js'
import type { JudgedCall } from './findings.js'

export interface Stake {
  /** `file`: it was to write one file from its start. `edit`: any other change to files. */
  kind: 'file' | 'edit' | 'call'
  /** How many files it named. */
  files: number
  /** Of the text that the log holds. */
  chars: number
  wholeText: boolean
  /** A digest of that text's start, by which a call that names no file is known again. */
  opening: string
}

const OPENING_CHARS = 120

export function stakeOf(judged: JudgedCall): Stake {
  const { kind, changes } = judged.action
  const { text = '', wholeText = false, form } = contentOf(judged) ?? {}
  const files = new Set(changes.map(({ path }) => path)).size
  const isFile = kind === 'write' ? form !== 'edit' : files === 1 && changes[0]!.kind === 'write'
  return {
    kind: isFile ? 'file' : kind === 'write' || kind === 'edit' ? 'edit' : 'call',
    files,
    chars: text.length,
    wholeText,
    opening: digestOf(text.slice(0, OPENING_CHARS)),
  }
}
