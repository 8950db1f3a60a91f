// Advice for a home that is not at hand: the keys, and how to put them in without losing others.
import { number } from '../../../session/format.js'
import type { Snippet } from '../../harness.js'
import { DEFAULT_POLICY, mostCap, roomFor } from './compaction.js'
import {
  ACCOUNT,
  COMPACTION,
  PI_AI,
  adapterOf,
  capKeys,
  compactionKeys,
  idleKey,
  type Key,
  type Release,
  type Route,
  type Step,
} from './keys.js'
import { PATCH_FILE, PROFILES, SETTINGS_FILE } from './locate.js'

export interface Wanted extends Route {
  release: Release
  window: number | null
  maxTokens: number | null
  idleTimeoutMs: number | null
  summaryMaxTokens: number | null
}

/** DSH's own words stand bare. A name from a log that could be read as anything else is quoted. */
const BARE = /^(?:config|providers|models|[a-z]+(?:-[a-z]+|[A-Z][a-z]+)+)$/
const name = (text: unknown): string => (BARE.test(String(text)) ? String(text) : JSON.stringify(text))

/** Keys with a common start stand together. */
function yamlOf(values: readonly (readonly [Key, number])[]): string {
  const lines: string[] = []
  let above: string[] = []
  for (const [{ entry, path }, value] of values) {
    const steps: Step[] = [{ id: entry }, 'config', ...path]
    const own = steps.map(
      (step, depth) => '  '.repeat(depth) + (typeof step === 'object' ? `- id: ${name(step.id)}` : `${name(step)}:`),
    )
    lines.push(...own.slice(own.findIndex((line, depth) => line !== above[depth])))
    lines.push(`${lines.pop()} ${value}`)
    above = own
  }
  return lines.join('\n')
}

function ownCapWords(route: Route): string {
  if (adapterOf(route) === PI_AI)
    return 'If the provider has no models list, do not begin one: set modelOverrides.MODEL.maxTokens in it instead.'
  return `If the model has its own maxTokens under ${adapterOf(route) === ACCOUNT ? 'modelOverrides' : 'models'}, change that one.`
}

export function snippetFor(wanted: Wanted): Snippet {
  const { release, window, model, maxTokens, idleTimeoutMs, summaryMaxTokens } = wanted
  const room = release === '0.2' && maxTokens && window ? roomFor(maxTokens, window, DEFAULT_POLICY) : null
  const { own, shared } = capKeys(wanted, [model ?? ''])
  const summary = summaryMaxTokens ?? room?.summaryTokens ?? null
  const values: [Key | null, number | null][] = [
    [idleKey(wanted), idleTimeoutMs],
    [shared ?? own, maxTokens],
    [compactionKeys(wanted, 'headroomTokens').shared, room?.headroomTokens ?? null],
    [compactionKeys(wanted, 'maxTokens').shared, summary],
  ]
  const presetCap = room ? mostCap(window!, DEFAULT_POLICY) : 0
  const sentences = [
    "Add or change only these keys, in the entry that you already have: a second entry would replace that one's whole config, baseURL included.",
    `Use the first of these that has the entry: your --patch file, $DSH_HOME/${PATCH_FILE}, $DSH_HOME/${PROFILES}/NAME/${PATCH_FILE}.`,
    'If none has, add it to the last, in place of any [] line.',
    (maxTokens ?? idleTimeoutMs) !== null &&
      `If $DSH_HOME/${SETTINGS_FILE} sets the key, or the list that holds it, change it there instead: that file wins.`,
    maxTokens !== null && ownCapWords(wanted),
    room &&
      'Without the lower headroomTokens, this cap would leave compaction no room; keep yours if it is lower still.',
    summary !== null && `The web profile takes ${COMPACTION} from each agent preset, so set it there.`,
    room && presetCap > 0 && `With the default headroom, ${number(presetCap)} is the highest cap that is safe.`,
  ]
  return {
    instructions: sentences.filter(Boolean).join(' '),
    text: yamlOf(values.filter((pair): pair is [Key, number] => pair[0] !== null && pair[1] !== null)),
    headroomTokens: room?.headroomTokens ?? null,
  }
}
