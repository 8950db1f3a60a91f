// What `--include-content` adds. Text is masked with its surroundings and then cut short, since a secret that has
// lost its start is harder to recognise.
import type { Collector } from '../../census/collector.js'
import { isCut } from '../../census/cost.js'
import type { Member } from '../../census/member.js'
import { readArguments } from '../../session/arguments.js'
import type { Finding } from '../../session/finding.js'
import type { Reply } from '../../session/reply.js'
import type { Attempt, Input } from '../../session/session.js'
import { actionOf } from '../../session/tools.js'
import { isAbridged } from '../replay/recording.js'
import { masked } from '../sharing/masking.js'
import type { EvidenceFinding, EvidenceSession } from './schema.js'

const SURROUNDING_CHARS = 4000
const EXCERPT_CHARS = 500
const LAST_LINES = 8

const orNull = <Value>(value: string | null | undefined, show: (text: string) => Value): Value | null =>
  value === null || value === undefined ? null : show(value)

async function maskedStart(text: string, cwd: string | null): Promise<string> {
  const start = (await masked(text.slice(0, SURROUNDING_CHARS), cwd)).slice(0, EXCERPT_CHARS)
  return text.length > EXCERPT_CHARS ? `${start}…` : start
}

async function maskedEnd(text: string, cwd: string | null): Promise<string> {
  const end = (await masked(text, cwd)).slice(-EXCERPT_CHARS)
  return end.split('\n').slice(-LAST_LINES).join('\n')
}

function streamingText({ endedIn, calls, text, reasoning }: Reply): string | null {
  const call = calls.at(-1)
  if (endedIn !== 'tool-call' || !call) return (endedIn === 'text' ? text : reasoning) || null
  const args = readArguments(call.arguments)
  return args.open?.text || actionOf(call.name, args).payload || null
}

/** Each is a copy, since a part of a string keeps all of it in memory. */
export class Excerpts implements Collector {
  prompt: string | null = null
  readonly ends = new Map<Finding, string | undefined>()

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (finding && isCut(finding) && !isAbridged(attempt))
      this.ends.set(finding, structuredClone(streamingText(attempt.reply())?.slice(-SURROUNDING_CHARS)))
  }

  input(text: string, input: Input): void {
    if (input.source === 'user') this.prompt ??= structuredClone(text.slice(0, SURROUNDING_CHARS))
  }
}

/** `findings` are the member's own, in their order. */
export async function addExcerpts(
  { header: { cwd }, label, subagentLabel, detail, findings: own }: Member<{ excerpts?: Excerpts }>,
  session: EvidenceSession,
  findings: readonly EvidenceFinding[],
): Promise<void> {
  const startOf = (text: string): Promise<string> => maskedStart(text, cwd)
  session.title = await orNull(subagentLabel === null ? label : null, startOf)
  if (findings.length > 0) session.prompt = await orNull(detail.excerpts?.prompt, startOf)
  for (const [index, shown] of findings.entries()) {
    const finding = own[index]!
    shown.errorMessage = await orNull(finding.failure?.message || null, startOf)
    shown.excerpt = await orNull(detail.excerpts?.ends.get(finding), (text) => maskedEnd(text, cwd))
  }
}
