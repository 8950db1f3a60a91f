import { fstatSync, writeFileSync } from 'node:fs'
import { systemErrorMessage } from '../logs/problems.js'
import { InputError } from '../session/session.js'

const STDOUT = 1

/** False when the stream has to drain first. To a file, Node's stream makes one write call and ignores its count. */
export function writeOut(text: string): boolean {
  if (!fstatSync(STDOUT).isFile()) return process.stdout.write(text)
  try {
    writeFileSync(STDOUT, text)
    return true
  } catch (error) {
    throw new InputError(`standard output: not written in full: ${systemErrorMessage(error)}`)
  }
}
