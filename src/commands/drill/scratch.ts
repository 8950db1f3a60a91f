// The folder, home and environment that a harness runs in. Nothing of the user's own reaches it unasked.
import { createReadStream, mkdirSync, mkdtempSync, realpathSync, statSync, writeFileSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import type { DrillSettings } from '../../harnesses/harness.js'
import { PRESETS } from '../../harnesses/index.js'
import type { Launch } from './process.js'

const INHERITED = ['PATH', 'LANG', 'LC_ALL', 'LC_CTYPE', 'TZ']

export interface HarnessCommand {
  /** With a preset, only what starts it, in place of its usual program. */
  command?: readonly string[]
  harness?: string
  /** More variables. Their values may hold placeholders. */
  env?: Readonly<Record<string, string>>
}

/** The variables that tell any harness about the drill. */
export function variablesOf({ url, key, model, task, cap, idleMs, lifetimeMs }: DrillSettings): Record<string, string> {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: key,
    OPENAI_MODEL: model,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    ANTHROPIC_MODEL: model,
    DEEPSEEK_BASE_URL: url,
    DEEPSEEK_API_KEY: key,
    CUTOFF_TASK: task,
    ...(cap !== null && { CUTOFF_CAP: String(cap) }),
    CUTOFF_IDLE_MS: String(idleMs),
    CUTOFF_LIFETIME_MS: String(lifetimeMs),
  }
}

function filled(template: string, { idleMs, lifetimeMs, ...settings }: DrillSettings): string {
  const values = new Map(Object.entries({ ...settings, 'idle-ms': idleMs, 'lifetime-ms': lifetimeMs }))
  return template.replace(/(?<!\$)\{([a-z-]+)\}/g, (all, name: string) =>
    values.has(name) ? String(values.get(name) ?? '') : all,
  )
}

/** The command runs elsewhere, so a word that names a file from here has to say where that is. */
function anchored(word: string, index: number): string {
  if (!(index === 0 ? /\// : /[./]/).test(word)) return word
  try {
    return statSync(word).isFile() ? resolve(word) : word
  } catch {
    return word
  }
}

/** A harness that spins can print more than a string holds. */
const MOST_OUTPUT_BYTES = 64 * 2 ** 20

/** The end of what a harness printed; empty if none was started. */
export async function outputIn(file: string): Promise<string> {
  const size = statSync(file, { throwIfNoEntry: false })?.size
  return size ? text(createReadStream(file, { start: Math.max(0, size - MOST_OUTPUT_BYTES) })) : ''
}

export class Scratch {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'cutoff-drill-')))
  readonly dir = join(this.root, 'work')
  readonly home = join(this.root, 'home')
  readonly stdout = join(this.root, 'stdout.txt')
  readonly stderr = join(this.root, 'stderr.txt')
  /** One line for each request: what was new in it, and the reply. */
  readonly exchange = join(this.root, 'exchange.jsonl')
  logs: string | null = null
  private readonly temporary = join(this.root, 'tmp')

  constructor() {
    for (const folder of [this.dir, this.home, this.temporary]) mkdirSync(folder)
    // Harnesses look upward for the nearest `.env`, and the temporary folder may lie in the user's home or project.
    writeFileSync(join(this.root, '.env'), '')
  }

  /** Writes the preset's files, and says how to start the harness. */
  async prepare({ command = [], harness = '', env = {} }: HarnessCommand, settings: DrillSettings): Promise<Launch> {
    const preset = (await PRESETS.get(harness)?.())?.(settings)
    this.logs = preset ? join(this.home, preset.logs) : null
    for (const [path, content] of Object.entries(preset?.files ?? {})) {
      mkdirSync(dirname(join(this.home, path)), { recursive: true })
      writeFileSync(join(this.home, path), typeof content === 'string' ? content : JSON.stringify(content, null, 2))
    }
    const words = command.map((word, index) => filled(anchored(word, index), settings))
    const inherited = INHERITED.flatMap((name) => (name in process.env ? [[name, process.env[name]]] : []))
    return {
      command: preset ? [...(words.length > 0 ? words : [preset.program]), ...preset.words] : words,
      cwd: this.dir,
      env: {
        ...Object.fromEntries(inherited),
        HOME: this.home,
        TMPDIR: this.temporary,
        NO_COLOR: '1',
        ...variablesOf(settings),
        ...preset?.env,
        ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, filled(value, settings)])),
      },
      stdout: this.stdout,
      stderr: this.stderr,
    }
  }

  /** A harness can unpack thousands of files here, and the other scenarios' streams must not pause meanwhile. */
  remove(): Promise<void> {
    return rm(this.root, { recursive: true, force: true, maxRetries: 3 })
  }
}
