/** Why a change that the logs call for cannot be made. */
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
