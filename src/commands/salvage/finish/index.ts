// `--finish` and `--apply`: from the saved start of each lost file to the whole of it.
import { hash } from 'node:crypto'
import { lstatSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { EngineEvent } from '../../../engine/events.js'
import { commonStart } from '../../../engine/repeats.js'
import { writeFiles } from '../../../output/files.js'
import { json } from '../../../output/text.js'
import { duration, plural } from '../../../session/format.js'
import { asString, parseObject } from '../../../session/json.js'
import type { ListedFile } from '../index.js'
import type { Saved } from '../prompts.js'
import { apply, type Applied } from './apply.js'
import { conversationBefore } from './conversation.js'
import type { Endpoint } from './endpoint.js'
import { resume } from './resume.js'

export interface FinishOptions {
  out: string
  /** Without it nothing is sent, and only files that are whole already count. */
  endpoint: Endpoint | null
  upstreamModel?: string
  cap?: number
  apply?: boolean
  into?: string
  /** Hears what is about to be sent. */
  say(line: string): void
}

/** Where recorded text ends and new text begins. */
export interface Whole {
  /** Relative to the output folder. */
  file: string
  /** Who wrote the new text. Null when the log held all of the file. */
  model: string | null
  chars: number
  sha256: string
  /** How much of its start is exactly as recorded. */
  recordedChars: number
  /** The line on which the new text begins. Null when there is none. */
  newFromLine: number | null
}

export interface Finished {
  /** The `file` of the manifest's entry. */
  from: string
  path: string | null
  whole: Whole | null
  /** Why there is no whole file. */
  reason: string | null
  /** Edits of the file that were lost too. `whole` lacks them. */
  laterEdits: number
  /** Of this run. */
  requests: number
  outputTokens: number | null
  applied: Applied | null
}

type Made = Pick<Finished, 'requests' | 'outputTokens'> & ({ reason: string } | { text: string; model: string | null })

const UNSENT = { requests: 0, outputTokens: null }

const wholeName = ({ file }: ListedFile): string => file.replace(/\.partial$/, '')
const markName = ({ prompt }: ListedFile): string => prompt!.replace(/prompt\.md$/, 'finish.json')

function wholeOf(file: ListedFile, recorded: string, text: string, model: string | null): Whole {
  const same = commonStart(recorded, text)
  return {
    file: wholeName(file),
    model,
    chars: text.length,
    sha256: hash('sha256', text),
    recordedChars: same.length,
    newFromLine: same === text ? null : same.split('\n').length,
  }
}

/** What an earlier run left, so that no file is paid for twice. */
function foundIn(out: string, file: ListedFile): Made | null {
  const [path, mark] = [join(out, wholeName(file)), join(out, markName(file))]
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats) return null
  if (file.complete) return { ...UNSENT, text: readFileSync(path, 'utf8'), model: null }
  if (!stats.isFile() || !lstatSync(mark, { throwIfNoEntry: false })?.isFile())
    return { ...UNSENT, reason: `${path} is in the way` }
  const model = asString(parseObject(readFileSync(mark, 'utf8'))?.model)
  return { ...UNSENT, text: readFileSync(path, 'utf8'), model }
}

async function ask({ file, member, finding }: Saved<ListedFile>, text: string, options: FinishOptions): Promise<Made> {
  const { endpoint, say } = options
  const model = options.upstreamModel ?? finding.model
  if (file.repetitive) return { ...UNSENT, reason: 'its response fell into repeating itself' }
  if (!endpoint) return { ...UNSENT, reason: 'it needs --finish' }
  if (model === null) return { ...UNSENT, reason: 'the log names no model; give --upstream-model' }
  const { shown, keyVariable } = endpoint
  const conversation = await conversationBefore(member, finding)
  say(
    `${file.path ?? file.file}: sending its task, its ${plural(text.length, 'saved character')} and ` +
      `${plural(conversation.length, 'character')} of the session to ${model} at ${shown}, with ` +
      (keyVariable === null ? 'no key (--key-env names one)' : `the key in ${keyVariable}`),
  )
  // Some providers quote a key that they refuse.
  const keyless = (words: string): string =>
    keyVariable === null ? words : words.replaceAll(process.env[keyVariable]!.trim(), keyVariable)
  const onEvent = (event: EngineEvent): void => {
    if (event.type === 'retry' && event.delayMs > 0) say(`${event.reason}: trying again in ${duration(event.delayMs)}`)
    if (event.type === 'compaction') say('the context window is full, so the session is left out')
  }
  const job = { path: file.path, text, task: file.task, conversation, model, cap: options.cap ?? finding.cap }
  const { text: whole, failure, ...cost } = await resume(job, endpoint, onEvent)
  return whole === null ? { ...cost, reason: keyless(failure!) } : { ...cost, text: whole, model }
}

async function finishOne(saved: Saved<ListedFile>, options: FinishOptions): Promise<Finished> {
  const { file, isOvertaken, laterEdits = 0 } = saved
  const { out } = options
  const none = { from: file.file, path: file.path, whole: null, reason: null, laterEdits, ...UNSENT, applied: null }
  if (file.form !== 'file') return { ...none, reason: 'it is not the text of one file' }
  if (isOvertaken) return { ...none, reason: 'a later prompt had the file begun anew, and may want another' }
  const recorded = readFileSync(join(out, file.file), 'utf8')
  const found = foundIn(out, file)
  const made =
    found ?? (file.wholeText ? { ...UNSENT, text: recorded, model: null } : await ask(saved, recorded, options))
  if ('reason' in made) return { ...none, ...made }
  const { text, model, ...cost } = made
  const whole = wholeOf(file, recorded, text, model)
  if (!found) {
    const mark = json({ schema: 'cutoff.finish/1', from: file.file, ...whole }, 2)
    await writeFiles(out, [{ path: markName(file), content: `${mark}\n` }], { replace: true })
    await writeFiles(out, [{ path: whole.file, content: text }])
  }
  return { ...none, ...cost, whole, applied: options.apply ? await apply(file, text, options.into) : null }
}

/** One result for each of `prompts`, but for what the user cancelled. The saved texts have to be in the output folder. */
export async function finishAll(
  prompts: readonly string[],
  saved: readonly Saved<ListedFile>[],
  options: FinishOptions,
): Promise<Finished[]> {
  const byPrompt = new Map(saved.map((one) => [one.file.prompt, one]))
  const results: Finished[] = []
  for (const one of prompts.map((prompt) => byPrompt.get(prompt)!))
    if (one.file.cause !== 'cancelled') results.push(await finishOne(one, options))
    else options.say(`${one.file.path ?? one.file.file}: it was cancelled, so its text is only saved`)
  return results
}
