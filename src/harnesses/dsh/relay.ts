// DSH prints its entries, and a last `--patch` gives back, whole, those whose base URL changes.
import { join } from 'node:path'
import { parseDocument, stringify, type ScalarTag } from 'yaml'
import { asArray, asObject, asString, isObject, type JsonObject } from '../../session/json.js'
import { InputError } from '../../session/session.js'
import type { Relay, RelaySetUp } from '../harness.js'
import { KNOWN_URLS, merged, settingsText, takeFlag } from '../relaying.js'
import { DEEPSEEK, PI_AI } from './settings/keys.js'
import { PATCH_FILE, SETTINGS_FILE, dshHome } from './settings/locate.js'

/** A `!!js` expression is never run. It is held as a string with this start, and written back as it came. */
const EXPRESSION = '\0js '
const JS: ScalarTag = {
  tag: 'tag:yaml.org,2002:js',
  resolve: (source) => EXPRESSION + source,
  identify: (value) => typeof value === 'string' && value.startsWith(EXPRESSION),
  stringify: ({ value }) => JSON.stringify(String(value).slice(EXPRESSION.length)),
}

function read(name: string, text: string = settingsText(name)): unknown {
  const document = parseDocument(text, { customTags: [JS], logLevel: 'silent' })
  if (document.errors.length > 0) throw new InputError(`${name}: not valid YAML`)
  return document.toJS()
}

const written = (value: unknown): string => stringify(value, { customTags: (tags) => [JS, ...tags], lineWidth: 0 })

function urlIn(config: unknown): unknown {
  const { baseURL } = asObject(config)
  const variable = asString(baseURL)?.match(new RegExp(`^${EXPRESSION}process\\.env\\.(\\w+)$`))?.[1]
  return variable ? process.env[variable] : baseURL
}

/** What has to be merged over one entry's settings. */
function changesTo(id: string, config: unknown, relay: Relay): JsonObject {
  const moved = (url: unknown): JsonObject | null => {
    const baseURL = relay.through(url)
    return baseURL ? { baseURL } : null
  }
  if (id !== PI_AI) return (id === DEEPSEEK && moved(urlIn(config))) || {}
  const providers = Object.entries(asObject(asObject(config).providers))
    .map(([name, provider]) => [name, moved(urlIn(provider) ?? KNOWN_URLS[name])])
    .filter(([, changes]) => changes)
  return providers.length > 0 ? { providers: Object.fromEntries(providers) } : {}
}

/** How many words are the launcher's: a profile's name, and the flags that choose its settings. */
function launcherLength(words: readonly string[]): number {
  let length = Number(words[0]?.startsWith('-') === false)
  while (/^--(?:profile|patch)(?:=|$)/.test(words[length] ?? '')) length += words[length]!.includes('=') ? 1 : 2
  return length
}

export const setUp: RelaySetUp = (relay, words) => {
  const launcher = words.slice(0, launcherLength(words))
  const dumped = asArray(read('dsh --dump-config', relay.ask([...launcher, '--dump-config']))).map(asObject)
  const entries = new Map(dumped.map((entry) => [entry.id, entry]))
  const own = entries.get('settings')
  const isOld = own?.name === '@deepseek-ai/dsh-settings-file'
  const home = dshHome()
  const path = (isOld && asString(asObject(own.config).path)) || join(home, SETTINGS_FILE)
  const sections = own && own.disabled !== true ? asObject(read(path)) : {}
  // 0.2 imports the file below these patches, which replace an entry's settings whole.
  const higher = isOld ? [] : [join(home, PATCH_FILE), ...takeFlag(launcher, '--patch').values]
  const hidden = higher.flatMap((file) => asArray(read(file)).map(asObject)).filter((row) => 'config' in row)
  const sectionOf = (id: string): JsonObject => (hidden.some((row) => row.id === id) ? {} : asObject(sections[id]))
  const inForce = (id: string): JsonObject => merged(entries.get(id)?.config, sectionOf(id))
  const changes = Object.fromEntries(
    [DEEPSEEK, PI_AI]
      .filter((id) => entries.has(id) && entries.get(id)!.disabled !== true)
      .map((id) => [id, changesTo(id, inForce(id), relay)] as const)
      .filter(([, change]) => Object.keys(change).length > 0),
  )
  const usual = isOld ? KNOWN_URLS.deepseek! : `${KNOWN_URLS.deepseek}/anthropic`
  const env = urlIn(inForce(DEEPSEEK))
    ? {}
    : { DEEPSEEK_BASE_URL: relay.forDefault(process.env.DEEPSEEK_BASE_URL, [usual], '') }
  const changed = Object.keys(changes)
  if (changed.length === 0) return { words, env }
  const rowFor = (id: string): JsonObject => ({ id, config: merged(inForce(id), changes[id] ?? {}) })
  const rows = changed.map(rowFor)
  if (isOld && changed.some((id) => JSON.stringify(sectionOf(id)).includes('"baseURL"'))) {
    const copy = relay.save(SETTINGS_FILE, written(merged(sections, changes)))
    rows.push({ id: 'settings', config: merged(own.config, { path: copy }) })
  }
  // 0.2 would rename the file, and never import the sections of the entries that are patched here.
  if (!isOld && changed.some((id) => isObject(sections[id]))) {
    const others = Object.keys(sections).filter((id) => entries.has(id) && !changed.includes(id))
    rows.push(...others.map(rowFor), { id: 'settings', disabled: true })
  }
  const patch = relay.save('relay.patch.yml', written(rows))
  return { words: words.toSpliced(launcher.length, 0, '--patch', patch), env }
}
