import { SIGNALS } from '../../logs/cleanup.js'
import { checkReporters, reportGate, type ReporterFlags } from '../../output/report-gate.js'
import { addGate } from '../../output/reporters/terminal.js'
import { drill, type DrillOptions } from './index.js'
import { addScoreboard, drillGate, invitationText } from './render.js'
import type { DrillReport } from './report.js'

interface DrillFlags
  extends
    ReporterFlags,
    Pick<
      DrillOptions,
      'harness' | 'relay' | 'model' | 'env' | 'jobs' | 'keep' | 'from' | 'turn' | 'step' | 'speed' | 'port'
    > {
  cap?: number | false
  timeout?: number
  in?: string
  serve?: boolean
}

export async function run(scenarios: string[], command: string[], flags: DrillFlags): Promise<void> {
  checkReporters(flags)
  const { stderr } = process
  const showsProgress = stderr.isTTY && !flags.serve
  const options: DrillOptions = {
    ...flags,
    scenarios,
    command,
    cap: flags.cap === false ? null : flags.cap,
    timeLimitMs: flags.timeout && flags.timeout * 1000,
    in: flags.in === undefined ? undefined : [flags.in],
    serve: flags.serve ? (invitation): void => void stderr.write(invitationText(invitation)) : undefined,
    onProgress: (done, total) => showsProgress && stderr.write(`\rDrilling: ${done} of ${total} scenarios done`),
  }
  const report = await untilInterrupted((signal) => drill({ ...options, signal })).finally(
    () => showsProgress && stderr.write('\r\x1b[K'),
  )
  const gate = drillGate(report, process.argv.slice(2))
  return reportGate(gate, report, flags, (page) => {
    addScoreboard(page, report)
    addGate(page, gate, flags.all ?? false)
  })
}

/** The harness has a process group of its own, which Ctrl-C does not reach: it is ended first, and then we are. */
async function untilInterrupted(work: (signal: AbortSignal) => Promise<DrillReport>): Promise<DrillReport> {
  const interrupted = new AbortController()
  const interrupt = (name: NodeJS.Signals): void => interrupted.abort(name)
  const release = (): void => SIGNALS.forEach((name) => process.off(name, interrupt))
  for (const name of SIGNALS) process.on(name, interrupt)
  try {
    return await work(interrupted.signal).finally(release)
  } catch (error) {
    if (error === interrupted.signal.reason) process.kill(process.pid, error as NodeJS.Signals)
    throw error
  }
}
