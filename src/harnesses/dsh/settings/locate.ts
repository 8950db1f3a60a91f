// The home that a log lies in.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'

export const PROFILES = 'profiles'
export const PATCH_FILE = 'cordis.patch.yml'
export const SETTINGS_FILE = 'settings.yaml'

export const dshHome = (): string => process.env.DSH_HOME?.trim() || join(homedir(), '.dsh')

/** For logs at `HOME/sessions/PROJECT/ID/`. A copy of `sessions` with no settings beside it is in no home. */
export function homeFinder(): (log: string) => string | null {
  const known = new Map<string, boolean>()
  return (log) => {
    const sessions = resolve(log, '../../..')
    if (basename(sessions) !== 'sessions') return null
    const home = dirname(sessions)
    const holds = (name: string): boolean => existsSync(join(home, name))
    if (!known.has(home)) known.set(home, [PROFILES, PATCH_FILE, SETTINGS_FILE].some(holds))
    return known.get(home) ? home : null
  }
}
