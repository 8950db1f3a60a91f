// Attempts that something outside the model ended.
import { STATED, type Diagnosis } from './diagnosis.js'
import { quiet, where } from './phrases.js'

export const cancelled: Diagnosis = {
  kind: 'cancelled',
  detect: ({ finish }) => (finish === 'cancelled' ? STATED : null),
  cause: (finding) =>
    `The user or the parent stopped the attempt${where(finding)}${finding.silence ? `, after a silence of ${quiet(finding)}` : ''}`,
  remedy: () => 'Nothing, if it was meant. Calls of a cancelled attempt never run.',
}

export const unfinished: Diagnosis = {
  kind: 'unfinished',
  detect: ({ finish }) => (finish === 'unfinished' ? STATED : null),
  cause: (finding) => `The attempt has no end${where(finding)}: the harness was killed or is still running`,
  remedy: () => 'Run the census again once the session has ended. If it was killed, resume it.',
}
