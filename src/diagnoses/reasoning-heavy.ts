import { believedOutput } from '../session/cut.js'
import { STATED, type Refinement, type Worded } from './diagnosis.js'

function countedShare(finding: Worded): number | null {
  const output = believedOutput(finding)
  return finding.reasoningTokens === null || output === null ? null : finding.reasoningTokens / output
}

export const reasoningHeavy: Refinement = {
  name: 'reasoning-heavy',
  refines: ['output-cap', 'masked-truncation'],
  detect: (finding) =>
    finding.endedIn === 'reasoning' || (countedShare(finding) ?? finding.reasoningShare ?? 0) > 0.5 ? STATED : null,
  remedy: (finding, { effort, cap }) =>
    `Reasoning used most of the cap${countedShare(finding) === null ? ', going by its length' : ''}: lower ${effort}, or raise ${cap}.`,
}
