// The limits that fit a user's own logs, and the changes to the settings beside them that would give those.
import { never } from '../../census/collector.js'
import { load, type LoadOptions } from '../../census/load.js'
import { dsh } from '../../harnesses/dsh/index.js'
import type { Home } from '../../harnesses/dsh/settings/home.js'
import { releaseOf } from '../../harnesses/dsh/settings/keys.js'
import { homeFinder } from '../../harnesses/dsh/settings/locate.js'
import type { Change, Draft } from '../../harnesses/dsh/settings/plan.js'
import { groupBy } from '../../session/group.js'
import { InputError, type Problem, type SessionHeader } from '../../session/session.js'
import { TuneCollector, type Observed } from './collector.js'
import { latestOf, tuningOf, type ModelTuning } from './model.js'
import { settingsOf, type Setting } from './settings.js'
import { wishesOf } from './wishes.js'

export interface TuneOptions extends LoadOptions {
  /** The DSH profile that wrote the logs, for a home whose profiles disagree. */
  profile?: string
}

export interface TunedFile {
  file: string
  /** Unified, with `…` for each comment and each value that could be a secret. */
  diff: string
  applied: boolean
  /** Null until it is applied, and for a new file. */
  backup: string | null
}

export interface Tuning {
  schema: 'cutoff.tune/1'
  /** The most used first. */
  models: ModelTuning[]
  /** The advice as snippets, which take no account of any file. */
  settings: Setting[]
  /** The advice for logs that lie in a home, and the files that it changes. */
  changes: Change[]
  files: TunedFile[]
  problems: Problem[]
}

async function openHomes(
  observed: readonly Observed[],
  profile: string | undefined,
): Promise<Map<string | null, Home>> {
  const homes = new Map<string | null, Home>()
  for (const [folder, within] of groupBy(observed, ({ route }) => route.home)) {
    if (folder === null) continue
    const { Home } = await import('../../harnesses/dsh/settings/home.js')
    homes.set(folder, new Home(folder, releaseOf(latestOf(within)!.formatVersion), profile))
  }
  if (profile === undefined || homes.size > 0) return homes
  throw new InputError(`no log lies in a DSH home, so there is no profile "${profile}"`)
}

/** The drafts hold whole settings files, so they are no part of the result. */
export async function draftTuning(
  paths: readonly string[],
  options: TuneOptions,
): Promise<{ tuning: Tuning; drafts: Draft[] }> {
  const homeOf = homeFinder()
  const newCollector = (file: string, header: SessionHeader, state: unknown): TuneCollector =>
    new TuneCollector(
      file,
      header,
      header.harness === dsh.name && !header.simulated ? homeOf(file) : null,
      state as Observed[] | undefined,
    )
  const { selected, problems } = await load(paths, options, { newCollector, needsLog: never, name: 'tune' })
  const observed = selected.flatMap(({ detail }) => detail.state())
  const homes = await openHomes(observed, options.profile)
  const wanted = options.model?.toLowerCase() ?? ''
  const models: ModelTuning[] = []
  for (const group of groupBy(observed, ({ route }) => JSON.stringify(route)).values()) {
    const { model, home } = group[0]!.route
    if ((model ?? '').toLowerCase().includes(wanted)) models.push(await tuningOf(group, homes.get(home)))
  }
  models.sort((a, b) => b.responses - a.responses)

  const plans = []
  for (const [folder, home] of homes) {
    const { planChanges } = await import('../../harnesses/dsh/settings/plan.js')
    plans.push(planChanges(home, wishesOf(models.filter((model) => model.home === folder))))
  }
  const drafts = plans.flatMap((plan) => plan.drafts)
  const changes = plans.flatMap((plan) => plan.changes)
  const files = drafts.map(({ file, diff }) => ({ file, diff, applied: false, backup: null }))
  return { tuning: { schema: 'cutoff.tune/1', models, settings: settingsOf(models), changes, files, problems }, drafts }
}

/** Weighs caps and idle timeouts for each model in the logs under `paths`. It writes nothing. */
export const tune = async (paths: readonly string[] = [], options: TuneOptions = {}): Promise<Tuning> =>
  (await draftTuning(paths, options)).tuning
