import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { command, pathArgument } from '../../output/text.js'
import { InputError } from '../../session/session.js'
import { filterWords, filtersOf, type FilterFlags } from '../flags.js'
import { applyTuning } from './apply.js'
import { tune, type Tuning } from './index.js'
import { addTuning } from './render.js'

interface TuneFlags extends FilterFlags {
  apply?: boolean
  profile?: string
}

/** A script must not take advice that is left over for advice that was followed. */
function checkAllApplied({ settings, changes }: Tuning): void {
  const causes = [
    changes.some(({ status }) => status === 'undecided') && 'a change was not made: the report says why',
    settings.some(({ home }) => home === null) &&
      'some logs lie in no DSH home with settings, so their advice has to be followed by hand',
  ].filter(Boolean)
  if (causes.length > 0) throw new InputError(causes.map((cause) => `--apply: ${cause}`).join('\n'))
}

function nextCommand({ models, files }: Tuning, paths: string[], { profile, ...flags }: TuneFlags): string {
  const words = [...paths.map(pathArgument), ...filterWords(flags)]
  if (files.some(({ applied }) => !applied))
    return command(['tune', ...words, ...(profile === undefined ? [] : ['--profile', profile]), '--apply'])
  return command([models.some(({ cuts }) => cuts > 0) ? 'replay' : 'census', ...words])
}

export async function run(paths: string[], flags: TuneFlags): Promise<void> {
  const page = newPage(flags)
  const options = { ...filtersOf(flags), profile: flags.profile }
  const tuning = await withProgress((onProgress) =>
    (flags.apply ? applyTuning : tune)(paths, { ...options, onProgress }),
  )
  reportProblems(tuning.problems)
  if (flags.json) await printJson(tuning)
  else {
    addTuning(page, tuning)
    page.next(nextCommand(tuning, paths, flags))
    await print(page)
  }
  if (flags.apply) checkAllApplied(tuning)
}
