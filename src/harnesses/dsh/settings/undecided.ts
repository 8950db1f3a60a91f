/**
 * Why a change that the logs call for cannot be made.
 * - `profiles`: another profile sets another value, so the user has to name one.
 * - `unmatched`: no file gives the logged value, which may come from a `--patch` file.
 * - `unreadable`: a file is not valid YAML in UTF-8, or is over 1 MiB.
 * - `uneditable`: an expression, an anchor or a bundle holds the value, or the entry has a wrong `name`.
 * - `shared`: another model on the key cannot bear it. `preset`: an agent preset holds it.
 * - `catalog`: the cap is pi-ai's figure for the provider's limit. `server`: the server cut below it.
 */
export type Obstacle =
  'profiles' | 'unmatched' | 'unreadable' | 'uneditable' | 'shared' | 'preset' | 'catalog' | 'server'

/** Its message never quotes a settings file, which may hold keys. */
export class Undecided extends Error {
  constructor(
    readonly reason: Obstacle,
    message: string,
  ) {
    super(message)
  }
}

/** The result of `work`, or what kept it from having one. */
export function decided<Result>(work: () => Result): Result | Undecided {
  try {
    return work()
  } catch (error) {
    if (error instanceof Undecided) return error
    throw error
  }
}
