// Limits on what a log may hold, far above real use. Past one, that log is refused and the others are still read.
import { MAX_DEPTH, MAX_VALUES, passedLimit } from '../session/json.js'
import { InputError } from '../session/session.js'

const MIB = 2 ** 20

export const MAX_LINE_BYTES = 128 * MIB
/** The most that zstd itself decodes without being told to. */
export const MAX_WINDOW_BYTES = 128 * MIB
export const MAX_ZIP_ENTRIES = 100_000
/** A zstd log inside a ZIP is held in memory, since damage in it is found by going back. */
export const MAX_HELD_BYTES = 128 * MIB

/** Real logs decode to under 10 bytes, and well under one line, for each stored byte. */
export const mostTextBytes = (storedBytes: number): number => 1024 * MIB + 200 * storedBytes
export const mostLines = (storedBytes: number): number => 250_000 + 2 * storedBytes

export const mebibytes = (bytes: number): string => `${Math.ceil(bytes / MIB)} MiB`

export const expansionError = (amount: string, storedBytes: number): InputError =>
  new InputError(
    `its first ${storedBytes} bytes expand to over ${amount}, which is past the limit; if it is a real log, decompress it first`,
  )

/** For a line that did not parse: refuses the log if a limit was the reason. */
export function refusePastLimit(text: string, line: number): void {
  const limit = text.trimStart().startsWith('{') && passedLimit(text)
  if (limit === 'depth') throw new InputError(`line ${line} is nested deeper than the limit of ${MAX_DEPTH} levels`)
  if (limit === 'values') throw new InputError(`line ${line} holds more values than the limit of ${MAX_VALUES}`)
}
