// Synthetic DSH homes, with logs and settings.
import { readFileSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { applyTuning } from '../../src/index.js'
import { fileWith, scratch, started, textOf } from './helpers.js'

const LOGGED_AT = Date.UTC(2024, 0, 2)
const SET_AT = new Date(Date.UTC(2024, 0, 1))

export const PATCH = 'profiles/headless/cordis.patch.yml'
export const HOME_PATCH = 'cordis.patch.yml'
export const FRESH = '# A comment.\n[]\n'

export const entry = (id, config) => `- id: ${id}\n  config: ${JSON.stringify(config)}\n`
export const deepseek = (config) => entry('llm-deepseek', { baseURL: 'http://localhost:1', ...config })
export const manifest = (...bundles) => JSON.stringify({ dsh: { profile: { bundles } } }, null, '\t')

export const cutAt = (outputTokens) => ({ text: 'One two.', finish: 'max-tokens', usage: { outputTokens } })
export const ANSWER = { text: 'One two.', usage: { outputTokens: 5 } }
export const stallAt = (ms) => ({
  finish: { code: 'TIMEOUT', message: `stream idle timeout after ${ms}ms` },
  silenceMs: ms,
})

/** By default, one response of DeepSeek's that its cap of 2,048 cut, under DSH 0.2. */
export function log({ provider = 'deepseek-official', responses, after = () => {}, ...options } = {}) {
  const defaults = { createdAt: LOGGED_AT, version: 4, model: 'deepseek-flash', cap: 2048, contextWindow: 1e6 }
  const builder = started({ ...defaults, ...options })
  for (const response of responses ?? [cutAt(builder.options.cap)]) builder.respond(response)
  after(builder)
  const text = textOf(builder.endTurn()).replaceAll('"provider":"synthetic"', `"provider":${JSON.stringify(provider)}`)
  return { path: builder.path, text }
}

/** Its settings are older than its logs. */
export function homeOf(files, ...logs) {
  const folder = scratch()
  for (const { path, text } of logs.length > 0 ? logs : [log()]) fileWith(text, path.replace('.zstd', ''), folder)
  for (const [name, text] of Object.entries(files)) utimesSync(fileWith(text, name, folder), SET_AT, SET_AT)
  const read = (name = PATCH) => readFileSync(join(folder, name), 'utf8')
  return {
    folder,
    read,
    path: (name = PATCH) => join(folder, name),
    config: (id, name = PATCH) => parse(read(name)).findLast((row) => row.id === id)?.config,
    /** The names of the files that differ from how they began. */
    changed: () =>
      Object.keys(files).filter((name) => !readFileSync(join(folder, name)).equals(Buffer.from(files[name]))),
    apply: (options) => applyTuning([folder], options),
  }
}
