import { EXIT } from '../../../output/exit.js'
import type { Page } from '../../../output/page.js'
import { print, printJson } from '../../../output/terminal.js'
import { safe } from '../../../session/format.js'
import type { ListedFile, Salvage } from '../index.js'
import type { Saved } from '../prompts.js'
import { addSalvage } from '../render.js'
import { endpointOf, type EndpointFlags } from './endpoint.js'
import { finishAll, type FinishOptions } from './index.js'
import { addFinished } from './render.js'

export interface FinishFlags extends EndpointFlags, Omit<FinishOptions, 'endpoint' | 'say'> {
  finish?: boolean
  json?: boolean
}

type Finisher = (listing: Salvage<ListedFile>, saved: readonly Saved<ListedFile>[], fresh: boolean) => Promise<void>

/** Checks the flags before any log is read, and gives what is to follow the saving of the texts. */
export function finisherFor(flags: FinishFlags, page: Page): Finisher {
  const endpoint = flags.finish ? endpointOf(flags) : null
  const say = (line: string): void => void process.stderr.write(`cutoff: ${safe(line)}\n`)
  return async (listing, saved, fresh) => {
    const finished = await finishAll(listing.prompts, saved, { ...flags, endpoint, say })
    if (finished.some(({ whole, applied }) => !whole || applied?.outcome === 'refused'))
      process.exitCode ||= EXIT.gateFailed
    if (flags.json) return printJson({ ...listing, finished })
    if (finished.length > 0) addFinished(page, finished, listing.files, flags.out)
    else addSalvage(page, listing, flags.out, fresh)
    return print(page)
  }
}
