import { EXIT, say } from '../../../output/exit.js'
import type { Page } from '../../../output/page.js'
import type { ListedFile, Salvage } from '../index.js'
import type { Saved } from '../prompts.js'
import { addTextless } from '../render.js'
import { endpointOf, type EndpointFlags } from './endpoint.js'
import { finishAll, type FinishOptions, type Finished } from './index.js'
import { addFinished } from './render.js'

export interface FinishFlags extends EndpointFlags, Omit<FinishOptions, 'endpoint' | 'say'> {
  finish?: boolean
}

type Finisher = (listing: Salvage<ListedFile>, saved: readonly Saved<ListedFile>[]) => Promise<Finished[]>

/** Checks the flags before any log is read, and gives what is to follow the saving of the texts. */
export function finisherFor(flags: FinishFlags, page: Page): Finisher {
  const endpoint = flags.finish ? endpointOf(flags) : null
  return async (listing, saved) => {
    const finished = await finishAll(listing.prompts, saved, { ...flags, endpoint, say })
    const named = new Set(finished.flatMap(({ path }) => path ?? []))
    if (
      finished.some(({ whole, laterEdits, applied }) => !whole || laterEdits > 0 || applied?.outcome === 'refused') ||
      listing.empty.some(({ delivery, path }) => (delivery === 'lost' || delivery === 'partial') && !named.has(path!))
    )
      process.exitCode ||= EXIT.gateFailed
    if (finished.length === 0) return finished
    addFinished(page, finished, listing.files, flags.out)
    addTextless(page, listing)
    return finished
  }
}
