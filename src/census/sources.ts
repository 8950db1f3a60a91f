// Where each harness keeps its logs when no path is given.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { InputError } from '../session/session.js'
import { HARNESS_NAMES, OTHER_HARNESSES } from '../harnesses/index.js'

/** The harness's log folders that exist; or else its usual one, for the error to name. */
export async function defaultLogFolders(harness: string = 'dsh'): Promise<string[]> {
  if (!HARNESS_NAMES.includes(harness))
    throw new InputError(`"${harness}" is not a harness; give one of ${HARNESS_NAMES.join(', ')}`)
  const homes = (await OTHER_HARNESSES[harness]?.())?.harness.homes() ?? [
    join(process.env.DSH_HOME?.trim() || join(homedir(), '.dsh'), 'sessions'),
  ]
  const present = homes.filter((home) => existsSync(home))
  return present.length > 0 ? present : homes.slice(0, 1)
}

/** The log folders of harnesses other than DSH that this machine has. */
export async function otherHomes(): Promise<{ harness: string; folder: string }[]> {
  const homes = Object.keys(OTHER_HARNESSES).map(async (harness) =>
    (await defaultLogFolders(harness)).map((folder) => ({ harness, folder })),
  )
  return (await Promise.all(homes)).flat().filter(({ folder }) => existsSync(folder))
}
