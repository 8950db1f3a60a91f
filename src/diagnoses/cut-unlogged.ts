// Some harnesses log only the blocks that the server closed, so a call that was cut can leave no trace.
import { STATED, type Refinement, type Worded } from './diagnosis.js'

export const cutUnlogged: Refinement = {
  name: 'cut-unlogged',
  refines: ['output-cap', 'window-filled', 'server-cap'],
  detect: (_, attempt) => (attempt.endIsUnlogged ? STATED : null),
  cause: (_, cause) => `${cause}; the log does not hold what was being written, so a call may have been lost unseen`,
}

export const isUnlogged = ({ diagnoses }: Pick<Worded, 'diagnoses'>): boolean => diagnoses.includes(cutUnlogged.name)
