// Turns a SESSION argument into a log.
import { InputError, type Problem } from '../session/session.js'
import type { Collector, NewCollector } from './collector.js'
import { findSession } from './ids.js'
import { load } from './load.js'
import type { Member } from './member.js'
import { mayBeId } from './sources.js'

/**
 * Gives a path as it is, and the logs of the one session whose id starts with anything else. An id is looked for
 * `within` the given paths; or in the home of `harness`; or else in DSH's home and then in the others.
 */
export async function locate(session: string, within: readonly string[] = [], harness?: string): Promise<string[]> {
  if (!mayBeId(session)) return [session]
  const found = await findSession(session, within, harness)
  if ('files' in found) return found.files
  throw new InputError(`${session}: ${found.message}`)
}

export interface LocateOptions {
  /** Where to look for a session id. By default, the harnesses' homes. */
  in?: readonly string[]
  /** Look for it only in this harness's home. */
  harness?: string
}

/** Reads the one session that a SESSION argument stands for. */
export async function loadOne<Detail extends Collector | undefined = undefined>(
  session: string,
  options: LocateOptions,
  newCollector?: NewCollector<Detail>,
): Promise<{ member: Member<Detail>; problems: Problem[] }> {
  const { selected, problems } = await load(await locate(session, options.in, options.harness), {}, newCollector)
  const [member, other] = selected
  if (!member || other)
    throw new InputError(`${session} stands for ${selected.length} sessions: give one log, or an id with --in PATH`)
  return { member, problems }
}
