// A profile's bundles, whose patches lie under the user's own.
import { join } from 'node:path'
import { asArray, asObject, asString, type JsonObject } from '../../../session/json.js'
import { readSettingsFile } from './file.js'
import { DEEPSEEK } from './keys.js'

export interface Bundles {
  /** The rows of each bundle's patch, as far as they bear on a limit. */
  patches: { bundle: string; rows: unknown }[]
  readsSettingsFile: boolean
  /** Each agent preset has a compaction entry of its own, which no patch of `compaction-basic` reaches. */
  hasPresets: boolean
}

const SHIPPED = '@deepseek-ai/dsh-'
const MINIMAL = `${SHIPPED}sdk-minimal`

const manifestIn = (folder: string): JsonObject =>
  asObject(asObject(readSettingsFile(join(folder, 'package.json')).value).dsh)

function patchesOf(bundle: string, profileFolder: string): unknown[] {
  // The one bundle inside DSH that configures an adapter.
  if (bundle === MINIMAL) return [[{ id: DEEPSEEK, config: { streamIdleTimeoutMs: 172_800_000 } }]]
  const folder = join(profileFolder, 'node_modules', bundle)
  const files = [asObject(manifestIn(folder).bundle).patch].flat().flatMap((name) => asString(name) ?? [])
  return files.map((name) => readSettingsFile(join(folder, name)).value)
}

export function bundlesOf(profileFolder: string): Bundles {
  const names = asArray(asObject(manifestIn(profileFolder).profile).bundles).flatMap((name) => asString(name) ?? [])
  return {
    patches: names.flatMap((bundle) => patchesOf(bundle, profileFolder).map((rows) => ({ bundle, rows }))),
    readsSettingsFile: !names.includes(MINIMAL),
    hasPresets: names.includes(`${SHIPPED}web-app`) && !names.includes(`${SHIPPED}headless`),
  }
}
