// `--harness`: the relay as a harness's own set-up sees it.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Harness, Relay } from '../../harnesses/harness.js'
import { OWNER_ONLY } from '../../output/atomic.js'
import { InputError } from '../../session/session.js'
import { baseOf, versionFor } from './base-url.js'
import { cannotRun, type Launch } from './launch.js'

const ASKING_MS = 120_000

export class SetUp implements Relay {
  readonly upstream: string
  private program = ''
  private isRedirected = false
  /** Of the base URLs that were left alone. The rest of one may hold a key. */
  private readonly origins = new Set<string>()
  private folder: string | undefined
  private readonly saved = new Map<string, string>()

  constructor(
    private readonly url: string,
    upstream: string,
  ) {
    this.upstream = baseOf(upstream)
  }

  /** A command that is empty, or starts with a flag, is for the harness's usual program. */
  async launchOf({ name, relay }: Harness, command: readonly string[]): Promise<Launch> {
    const [program, ...given] = command[0]?.startsWith('-') === false ? command : [relay!.program, ...command]
    this.program = program!
    const { words, env } = (await relay!.load())(this, given)
    if (this.isRedirected) return { command: [this.program, ...words], env }
    const others = this.origins.size > 0 ? ` They name ${[...this.origins].join(', ')}.` : ''
    throw new InputError(`no base URL in the settings of ${name} starts with --upstream.${others}`)
  }

  through(baseUrl: unknown): string | null {
    const url = typeof baseUrl === 'string' ? URL.parse(baseUrl) : null
    if (!url) return null
    if (!`${url.href}/`.startsWith(`${this.upstream}/`)) return (this.origins.add(url.origin), null)
    this.isRedirected = true
    return this.url + url.href.slice(this.upstream.length).replace(/\/$/, '')
  }

  forDefault(configured: unknown, usual: readonly string[], version: string): string | undefined {
    const found = (configured ? [configured] : usual).map((url) => this.through(url)).find(Boolean)
    if (found || configured || this.isRedirected) return found ?? undefined
    this.isRedirected = true
    return this.url + (versionFor(this.upstream) && version)
  }

  ask(words: readonly string[]): string {
    const { error, status, stdout } = spawnSync(this.program, words, {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'inherit'],
      timeout: ASKING_MS,
      maxBuffer: Infinity,
    })
    if (error) throw cannotRun(this.program, error)
    if (status !== 0)
      throw new InputError(`${[this.program, ...words].join(' ')} failed, so its settings are not known`)
    return stdout
  }

  save(name: string, text: string): string {
    const path = join((this.folder ??= mkdtempSync(join(tmpdir(), 'cutoff-relay-'))), name)
    writeFileSync(path, text, { mode: OWNER_ONLY })
    this.saved.set(path, text)
    return path
  }

  /** Removes what was saved, unless the harness has stored settings there. Gives those files. */
  clean(): string[] {
    const isChanged = ([path, text]: [string, string]): boolean =>
      existsSync(path) && readFileSync(path, 'utf8') !== text
    const changed = [...this.saved].filter(isChanged).map(([path]) => path)
    if (this.folder && changed.length === 0) rmSync(this.folder, { recursive: true, force: true })
    return changed
  }
}
