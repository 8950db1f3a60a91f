// Everything that the commands know of one harness. To add one, write its folder and list it in `index.ts`.
// A harness's `index.ts` is loaded on every run, so whatever is large is behind a function.
import type { Database, LineFormat } from '../logs/source.js'
import type { SettingNames } from '../session/session.js'

export interface Harness {
  name: string
  /** The folders in which it keeps its logs on this machine, the usual one first. They need not exist. */
  homes(): string[]
  /** What moves them. */
  homeVariable: string
  settings: SettingNames
  /** In place of a diagnosis's own, by kind. */
  remedies?: Readonly<Record<string, string>>
  /** It logs what streamed of a cut call, and not a repaired copy or nothing. */
  logsCutText: boolean
  /** It logs when each chunk came, so silences within a response can be measured. */
  logsChunkTimes: boolean
  /** A message that follows a cut may be its own continuation, and not a person's. */
  continuesByItself: boolean
  /** Which cuts leave no trace in the logs of this release, if any do. */
  blindSpot?(version: string | null): string | null
  /** Matches a result that has no error flag, although its command failed, was stopped or is still running. */
  commandNotDone?: RegExp
  /** It stores sessions in one of these two ways. Its reader gives each attempt the harness's `ToolTable`. */
  lines?: () => Promise<LineFormat>
  /** What it names those files. One of such a name that cannot be read is reported, and not passed over. */
  logName?: RegExp
  database?: { fileName: RegExp; load(): Promise<Database> }
  /** For `drill`, by the name that `--harness` takes. */
  presets?: Readonly<Record<string, () => Promise<(settings: DrillSettings) => Preset>>>
  /** The one that takes the same way as a request to this provider. By default, the first. */
  presetFor?(provider: string | null): string
  /** For `tune`: each model's cap is a setting of its own. */
  setsCapByModel?: boolean
  /** For `tune`: the text that sets these limits, of which some are not null. Null if it has no such setting. */
  snippet?(limits: WantedLimits): Snippet | null
  /** For `relay --harness`. */
  relay?: { program: string; load(): Promise<RelaySetUp> }
}

/** From the words after the program to those to run it with. It changes none of the user's files. */
export type RelaySetUp = (
  relay: Relay,
  words: readonly string[],
) => { words: readonly string[]; env: Record<string, string | undefined> }

export interface Relay {
  /** With no slash at its end. */
  upstream: string
  /** The relay's address for a base URL that starts with the upstream; null for any other. */
  through(baseUrl: unknown): string | null
  /**
   * The same for the harness's default provider, to be asked last. If that is not `configured`, and neither a `usual`
   * URL nor any other was redirected, the upstream is taken for its base URL, with `version` if it has no path.
   */
  forDefault(configured: unknown, usual: readonly string[], version: string): string | undefined
  /** What the program prints for these words. */
  ask(words: readonly string[]): string
  /** Gives the path of a private file that lasts for the run. */
  save(name: string, text: string): string
}

export interface WantedLimits {
  /** Null where nothing is to change. */
  maxTokens: number | null
  idleTimeoutMs: number | null
  summaryMaxTokens: number | null
  /** Of the requests that are to get them. */
  provider: string | null
  model: string | null
  formatVersion: number
  window: number | null
}

export interface Snippet {
  /** Where the text goes, and what to mind. */
  instructions: string
  text: string
  headroomTokens?: number | null
}

/** The model that a drill names, unless the user gives another. */
export const DRILL_MODEL = 'drill-model'

/** What a harness has to be told. Each is also a placeholder and a variable. */
export interface DrillSettings {
  url: string
  key: string
  model: string
  task: string
  dir: string
  home: string
  /** Null leaves the harness its own. */
  cap: number | null
  idleMs: number
  lifetimeMs: number
}

export interface Preset {
  program: string
  words: string[]
  env: Record<string, string>
  /** By their paths in the scratch home. What is not a string is written as JSON. */
  files: Record<string, unknown>
  /** Where in that home it keeps its logs. */
  logs: string
}
