// What `--include-content` adds. Text is masked with its surroundings and then cut short, since a secret that has
// lost its start is harder to recognise.
import type { Member } from '../../census/member.js'
import { readArguments } from '../../session/arguments.js'
import type { Reply } from '../../session/reply.js'
import { actionOf } from '../../session/tools.js'
import { masked } from '../sharing/masking.js'
import { repliesOf, type EvidenceDetail } from './collector.js'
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
  const end = (await masked(text.slice(-SURROUNDING_CHARS), cwd)).slice(-EXCERPT_CHARS)
  return end.split('\n').slice(-LAST_LINES).join('\n')
}

function streamingText({ endedIn, calls, text, reasoning }: Reply): string | null {
  const call = calls.at(-1)
  if (endedIn !== 'tool-call' || !call) return (endedIn === 'text' ? text : reasoning) || null
  const args = readArguments(call.arguments)
  return args.open?.text || actionOf(call.name, args).payload || null
}

/** `findings` are the member's own, in their order. */
export async function addExcerpts(
  { header: { cwd }, label, subagentLabel, detail, findings: own }: Member<EvidenceDetail>,
  session: EvidenceSession,
  findings: readonly EvidenceFinding[],
): Promise<void> {
  const startOf = (text: string): Promise<string> => maskedStart(text, cwd)
  session.title = await orNull(subagentLabel === null ? label : null, startOf)
  if (findings.length > 0) session.prompt = await orNull(detail.figures.prompt, startOf)
  const replies = repliesOf(detail)
  for (const [index, shown] of findings.entries()) {
    const finding = own[index]!
    const reply = replies.get(finding)
    shown.errorMessage = await orNull(finding.failure?.message || null, startOf)
    shown.excerpt = await orNull(reply && streamingText(reply), (text) => maskedEnd(text, cwd))
  }
}
