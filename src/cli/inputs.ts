// Standard input and pipes. A log may have to be read twice, so they are spooled to a private temporary file.
import { createReadStream, createWriteStream, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { withCleanup } from '../logs/cleanup.js'

const isPipe = (path: string): boolean => /^(?:-|\/dev\/stdin|\/(?:dev|proc\/self)\/fd\/\d+)$/.test(path)

/** Runs `read` on files alone. Its result and its errors name each pipe as the user did. */
export async function withInputs<Result>(
  paths: readonly string[],
  read: (files: string[]) => Promise<Result>,
): Promise<Result> {
  const pipes = [...new Set(paths.filter(isPipe))]
  if (pipes.length === 0) return read([...paths])
  const folder = mkdtempSync(join(tmpdir(), 'cutoff-'))
  const remove = (): void => rmSync(folder, { recursive: true, force: true })
  const spools = new Map(pipes.map((pipe, index) => [pipe, join(folder, `${index}.log`)]))
  const renamed = (text: string): string =>
    [...spools].reduce((all, [pipe, spool]) => all.replaceAll(spool, pipe), text)
  try {
    const result = await withCleanup(remove, async () => {
      for (const [pipe, spool] of spools)
        await pipeline(pipe === '-' ? process.stdin : createReadStream(pipe), createWriteStream(spool))
      return read(paths.map((path) => spools.get(path) ?? path))
    })
    return JSON.parse(JSON.stringify(result), (_, value: unknown) =>
      typeof value === 'string' ? renamed(value) : value,
    )
  } catch (error) {
    if (error instanceof Error) error.message = renamed(error.message)
    throw error
  }
}
