import { bareFinding } from '../session/finding.js'
import type { Diagnosis } from './diagnosis.js'

export const summaryCut: Diagnosis = {
  kind: 'summary-cut',
  review: ({ compactions }, source) =>
    compactions
      .filter(({ outcome }) => outcome === 'cut')
      .map(({ line, turn, time }) =>
        bareFinding('summary-cut', { ...source, line, turn, step: null, attempt: null }, time),
      ),
  cause: () => 'A compaction summary hit its output cap',
  remedy: () => "Raise the compaction summary's own cap, or compact sooner.",
}
