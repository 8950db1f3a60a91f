// Gathers, for each model, the figures that `tune` weighs. A stream is parsed only if it may hold a long silence.
import type { Collector } from '../../census/collector.js'
import { acceptableCap } from '../../diagnoses/cap-too-high.js'
import { repetition } from '../../diagnoses/repetition.js'
import { dsh } from '../../harnesses/dsh/index.js'
import { PI_AI, adapterOf } from '../../harnesses/dsh/settings/keys.js'
import { harnessNamed } from '../../harnesses/index.js'
import { believedOutput, isCutKind, type CutKind } from '../../session/cut.js'
import type { Finding } from '../../session/finding.js'
import { streamedToEnd } from '../../session/reply.js'
import type { Attempt, Compaction, SessionHeader } from '../../session/session.js'

/** Shorter silences are not looked for, and no shorter timeout is weighed. */
export const LEAST_SILENCE_MS = 30_000

export interface Route extends Pick<SessionHeader, 'harness' | 'simulated'> {
  model: string | null
  /** As the request named it. */
  provider: string | null
  /** The provider's name in DSH's pi-ai adapter, which has settings of its own. */
  piAiRoute: string | null
  /** The harness's home that the logs lie in, if it has settings that `tune` can read. */
  home: string | null
}

export interface Response {
  outputTokens: number | null
  cut: CutKind | null
  /** The model was stuck repeating itself, so its size says nothing of what the work needs. */
  isLoop: boolean
  cap: number | null
  contextWindow: number | null
  promptTokens: number | null
  time: number | null
  /** Its longest silence; 0 if under the least that is looked for, and null if the log does not show it. */
  silenceMs: number | null
}

export interface Stall {
  silenceMs: number | null
  /** The timeout that ended it: as the error names it, or else as long as the silence. Null if something else did. */
  timeoutMs: number | null
  isNamed: boolean
  time: number | null
}

export interface Observed {
  route: Route
  formatVersion: number
  /** The latest attempt's, as the harness was told it. */
  declaredWindow: number | null
  /** Of the latest attempt. */
  time: number | null
  summaryCuts: { file: string; line: number; time: number | null }[]
  responses: Response[]
  stalls: Stall[]
  /** Requests whose cap was too high, each with one that would do. */
  refusals: { cap: number; refused: number | null; time: number | null }[]
  /** The windows that overflow errors name. */
  statedWindows: number[]
}

export class TuneCollector implements Collector {
  private latest: Observed | undefined
  /** A summary is cut between two attempts, and the reader may still hold the first. */
  private readonly summaryCuts: Observed['summaryCuts'] = []

  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
    private readonly home: string | null,
    private readonly observed: Observed[] = [],
  ) {
    for (const { route } of observed) route.home = home
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    const { finish, usage, limits, endedAt: time } = attempt
    const cut = finding && isCutKind(finding.kind) ? finding.kind : null
    const isLoop = finding?.diagnoses.includes(repetition.name) ?? false
    if (cut || streamedToEnd(finish)) {
      this.observedFor(attempt).responses.push({
        outputTokens: isLoop ? null : finding ? believedOutput(finding) : (usage?.outputTokens ?? null),
        cut,
        isLoop,
        cap: limits.cap,
        contextWindow: limits.contextWindow,
        promptTokens: usage?.promptTokens ?? null,
        time,
        silenceMs: this.silenceOf(attempt),
      })
    } else if (finding?.kind === 'stall') {
      const silenceMs = attempt.timing().finalSilence?.ms ?? null
      const message = attempt.failure?.message ?? ''
      const named = /(\d+) ?ms/.exec(message)?.[1]
      const byIdleTimeout =
        finding.inferredFrom.length === 0 && !/lifetime/i.test(`${attempt.failure?.code} ${message}`)
      const timeoutMs = !byIdleTimeout ? null : named ? Number(named) : silenceMs
      this.observedFor(attempt).stalls.push({ silenceMs, timeoutMs, isNamed: named !== undefined, time })
    } else if (finding) {
      const cap = acceptableCap(finding)
      if (cap) this.observedFor(attempt).refusals.push({ cap, refused: finding.cap, time })
      if (finding.statedWindow) this.observedFor(attempt).statedWindows.push(finding.statedWindow)
    }
  }

  compaction({ outcome, line, time }: Compaction): void {
    // Only DSH has a cap for the summary alone.
    if (outcome === 'cut' && this.header.harness === dsh.name) this.summaryCuts.push({ file: this.file, line, time })
  }

  state(): Observed[] {
    this.placeSummaryCuts()
    return this.observed
  }

  private placeSummaryCuts(): void {
    if (this.summaryCuts.length > 0) this.latest?.summaryCuts.push(...this.summaryCuts.splice(0))
  }

  private silenceOf(attempt: Attempt): number | null {
    if (!harnessNamed(this.header.harness)?.logsChunkTimes || attempt.startedAt === null || attempt.endedAt === null)
      return null
    const ms = attempt.mayHoldSilence(LEAST_SILENCE_MS) ? (attempt.timing().longestSilence?.ms ?? 0) : 0
    return ms < LEAST_SILENCE_MS ? 0 : ms
  }

  private observedFor({ model, provider = null, limits, endedAt }: Attempt): Observed {
    const found = this.observed.findLast(({ route }) => route.model === model && route.provider === provider)
    const observed = (this.latest = found ?? this.begin(model, provider))
    observed.declaredWindow = limits.contextWindow
    observed.time = endedAt
    this.placeSummaryCuts()
    return observed
  }

  private begin(model: string | null, provider: string | null): Observed {
    const { harness, simulated, formatVersion } = this.header
    const piAiRoute = harness === dsh.name && adapterOf({ provider }) === PI_AI ? provider : null
    const route = { harness, simulated, model, provider, piAiRoute, home: this.home }
    const lists = { responses: [], stalls: [], refusals: [], statedWindows: [], summaryCuts: [] }
    const observed = { route, formatVersion, declaredWindow: null, time: null, ...lists }
    this.observed.push(observed)
    return observed
  }
}
