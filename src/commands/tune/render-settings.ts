// What to change: as a diff of a home's own files, or else as a snippet.
import type { Change } from '../../harnesses/dsh/settings/plan.js'
import type { Page } from '../../output/page.js'
import { number, safe } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import type { TunedFile, Tuning } from './index.js'
import type { Setting } from './settings.js'

export const modelName = (model: string | null): string => safe(model ?? 'unknown model')

const LIMITS = { cap: 'Cap', idle: 'Idle timeout', summary: "Summary's cap" }
const STATUSES = { change: '', 'in-place': ': nothing to change', undecided: ': not changed' }

function addChange(page: Page, { limit, model, provider, status, message, edits }: Change): void {
  page.text(`${LIMITS[limit]} for ${modelName(model ?? provider)}${STATUSES[status]}`)
  const lines = edits.map(({ key, from, to }) => `${safe(key)}: ${number(from, 'not set')} to ${number(to)}`)
  for (const line of new Set(lines)) page.text(line, 2, 2)
  if (message !== null) page.text(safe(message), 2)
}

function addFile(page: Page, { file, diff, applied, backup }: TunedFile): void {
  const { green, red } = page.style
  page.gap()
  for (const line of diff.trimEnd().split('\n').map(safe))
    page.line(line.startsWith('+') ? green(line) : line.startsWith('-') ? red(line) : line)
  if (applied) page.line(backup === null ? `Made ${safe(file)}` : `Changed. The earlier file is ${safe(backup)}`)
}

function addSnippet(page: Page, { models, instructions, text, home }: Setting): void {
  page.heading(`${home === null ? 'Recommendation' : 'By hand,'} for ${models.map(modelName).join(', ')}`)
  page.text(safe(instructions))
  if (text === '') return
  page.gap()
  for (const line of text.split('\n')) page.line(safe(line))
}

/** The other obstacles come with a cure of their own. */
const needsSnippet = ({ reason }: Change): boolean => reason === 'unmatched' || reason === 'uneditable'

export function addRecommendations(page: Page, { models, settings, changes, files }: Tuning): void {
  for (const [home, within] of groupBy(changes, (change) => change.home)) {
    page.heading(`Recommendation for ${safe(home)}`)
    for (const change of within) addChange(page, change)
  }
  for (const file of files) addFile(page, file)
  if (files.length > 0) {
    page.gap()
    const hidden = files.some(({ diff }) => diff.includes('…')) ? '… hides a value or a comment, which is kept. ' : ''
    page.text(page.style.dim(`${hidden}A --patch file with the same entry wins over a cordis.patch.yml.`))
  }
  const byHand = changes.filter(needsSnippet)
  const snippets = settings.filter(
    ({ home, provider }) => home === null || byHand.some((one) => one.home === home && one.provider === provider),
  )
  for (const setting of snippets) addSnippet(page, setting)
  if (changes.length + snippets.length > 0) return
  page.heading('Recommendation')
  page.text(`Change nothing${models.some(({ simulated }) => simulated) ? ': simulated sessions do not count' : ''}.`)
}
