// Whether a scenario can happen to a harness at all, told by its first request.
import type { DrillReason } from './report.js'
import { onlyReasons, type Scenario } from './scenarios.js'
import type { Arrival } from './server/index.js'
import { Toolbox } from './toolbox.js'

/** Null if it can be played. */
export function whyUnplayable(scenario: Scenario, request: Arrival): DrillReason | null {
  const { work, server } = scenario
  const tools = new Toolbox(request.tools)
  if (work.kind !== 'text' && !tools.has(work.kind)) return work.kind === 'file' ? 'no-write-tool' : 'no-shell-tool'
  if (server === 'leaves-open' && (request.protocol === 'openai' || !request.streamed)) return 'no-blocks'
  if (server === 'closes' && tools.write('', '').plain) return 'no-json'
  return onlyReasons(scenario) && !request.takesReasoning ? 'no-reasoning' : null
}
