// The stored form of evidence. Version 1 only ever gains optional fields, and its lists of words stay open.
import { z } from 'zod'

const count = z.int().nonnegative()
const figure = z.number().nullable()
const text = z.string().nullable()
const time = z.iso.datetime().nullable()

const locator = {
  session: z.string(),
  line: count.describe('In the decoded log, counted from 1'),
  turn: figure,
  step: figure,
  attempt: figure,
}

const path = {
  path: text.describe(
    "A stand-in, or null if none streamed. With --keep-names: from the project's folder, and null if it leads elsewhere",
  ),
  outsideProject: z.boolean(),
}

const call = z.object({
  id: z.string(),
  name: z.string(),
  ...path,
  argumentChars: figure,
  streamedChars: figure.describe('The decoded length of its main text, as far as that streamed'),
  complete: z.boolean(),
  executed: z.boolean(),
  succeeded: z.boolean(),
  delivery: text.describe('recovered, partial, lost or unknown. Null unless it is a deliverable that a cut dropped'),
  laterCall: z.object({ session: z.string(), tool: z.string(), line: count }).nullable(),
  recoveredChars: figure,
  shrunk: z.boolean(),
})

const finding = z.object({
  ...locator,
  kind: z.string(),
  cut: z.boolean(),
  inferredFrom: z.array(z.string()).describe('Empty when the log states the kind'),
  time,
  model: text,
  cap: figure,
  contextWindow: figure,
  promptTokens: figure.describe('The whole input, with cache reads'),
  windowPercent: figure,
  outputTokens: figure,
  reasoningTokens: figure,
  argumentTokens: figure.describe('Output less reasoning. It includes any text, which no log counts apart'),
  textChars: figure.describe('Of a cut: its visible text'),
  endedIn: text,
  silenceMs: figure,
  errorCode: text,
  errorStatus: figure,
  endedTurn: z.boolean().describe('Its turn ended with no further attempt'),
  turnStartedAt: time,
  turnEndedAt: time,
  turnSeconds: figure,
  parentWasTold: text.describe("The harness's own phrase"),
  redispatchOf: text.describe('The subagent that had been cut on the same work before this one was created'),
  calls: z.array(call),
  scenario: text.optional().describe('The scenario of `cutoff drill` that plays this fault. Null if none does'),
  preset: text.optional().describe("The drill's --harness for it"),
  errorMessage: text.optional().describe('Only with --include-content'),
  excerpt: text.optional().describe('Only with --include-content: the last lines before the cut'),
})

const loss = z.object({
  kind: z.string().describe('file, edit, call or answer'),
  ...path,
  otherFiles: count.describe('How many more files the same call named'),
  tool: text,
  delivery: z.string().describe('Of the latest attempt: lost, partial or unknown'),
  chars: count.describe('Of the text that the log holds of the best attempt'),
  attempts: z.array(z.object({ ...locator, cause: z.string().describe("The finding's kind") })),
})

const session = z.object({
  id: z.string(),
  parent: text,
  origin: z.string(),
  label: text.describe("A subagent's label, or its stand-in; never a title"),
  simulated: z.boolean(),
  models: z.array(z.string()),
  createdAt: time,
  lastEventAt: time,
  outcome: z.string(),
  damaged: z.boolean(),
  responses: count,
  outputTokens: figure,
  missingRelatives: z.array(z.string()).describe('Not read, and so not searched for a recovery'),
  title: text.optional().describe('Only with --include-content'),
  prompt: text.optional().describe('Only with --include-content: the start of its first prompt'),
})

const control = z.object({
  session: z.string(),
  label: text,
  chosenBy: z.enum(['user', 'cutoff']),
  outcome: z.string(),
  cuts: count,
  sameModel: z.boolean().nullable().describe('As some cut response. Null if either is not logged'),
  sameCap: z.boolean().nullable(),
  cap: figure,
  write: z
    .object({
      ...locator,
      ...path,
      tool: z.string(),
      outputTokens: figure,
      reasoningTokens: figure,
      argumentChars: figure,
      writtenChars: count,
      laterSteps: count,
      edits: count,
      finalBytes: figure.describe('By the writes and edits in its log'),
    })
    .nullable()
    .describe('The first successful write of its largest file'),
})

const rule = z.object({
  rule: z.string(),
  status: z.string().describe('The worst of its results: fail, unknown, pass or not-applicable'),
  results: z
    .array(z.object({ ...locator, status: z.string(), reason: z.string() }))
    .describe('For sessions with a cut'),
})

const side = z.object({
  subject: z.string().describe('cut, or failure for stalls, pauses and overflows'),
  policy: text.describe('Null for what was recorded'),
  escalate: z.boolean(),
  outcomes: z.record(z.string(), count),
  deliverables: count,
  delivered: count,
  requests: figure,
  outputTokens: figure,
  discardedTokens: figure,
  durationMs: figure,
  bases: z.array(z.string()).describe('recorded, witnessed or assumed'),
  estimated: z.boolean().describe('The figures include simulated responses'),
  lowerBounds: z.array(z.string()).describe('The sums to which some response could not be added'),
})

const counts = <Key extends string>(...keys: Key[]): Record<Key, typeof count> =>
  Object.fromEntries(keys.map((key) => [key, count])) as Record<Key, typeof count>

const totals = z.object({
  ...counts('sessions', 'maxTokens', 'truncatedToolcall', 'clean', 'responses', 'responsesWithoutUsage'),
  ...counts('droppedCalls', 'recovered', 'lost', 'unknown', 'stalls', 'contextOverflows', 'failedAttempts'),
  ...counts('logs', 'simulated', 'damaged', 'unreadable', 'cutsWithoutUsage', 'cutsWithoutTimes'),
  partial: count.optional(),
  outputTokens: figure,
  wastedOutputTokens: figure,
  wastedMs: figure,
  wastedSeconds: figure,
  outcomes: z.object(counts('completed', 'maxTokens', 'error', 'aborted', 'open', 'other')),
})

/** @internal */
export const EVIDENCE = z
  .object({
    schema: z.literal('cutoff.evidence/1'),
    tool: z.object({ name: z.string(), version: z.string() }),
    command: z
      .string()
      .describe(
        'Makes this file again, with $LOGS set to the folder of the sources, and any other variable to the name that it hides',
      ),
    options: z.object({
      parent: text,
      since: time,
      until: time,
      model: text.describe('$MODEL if it is a part of a private name'),
      harness: text,
      control: text,
      harnessVersion: text,
      includeContent: z.boolean(),
      keepNames: z
        .boolean()
        .optional()
        .describe('If false, names that are not public are stand-ins, such as file-1.ts'),
    }),
    harnesses: z.array(
      z.object({
        name: z.string(),
        version: text,
        versionFrom: z.enum(['log', 'user']).nullable(),
        formatVersion: figure,
      }),
    ),
    verdict: z.array(z.string()).describe('The lines that census prints'),
    totals,
    losses: z.array(loss).optional().describe('The work that is still missing, once for each file, the worst first'),
    findings: z.array(finding),
    control: control.nullable(),
    rules: z.array(rule),
    replay: z.array(side).describe('For each subject, summed: the recording, then each policy'),
    usage: z
      .array(z.object(counts('windowPercent', 'capPercent', 'responses')))
      .describe('Responses that were not cut, by the rounded share of each limit that they used'),
    sessions: z.array(session),
    sources: z
      .array(
        z.object({
          session: z.string(),
          createdAt: time.optional(),
          bytes: count,
          sha256: z.string().regex(/^[\da-f]{64}$/),
        }),
      )
      .describe('Every log that the figures rest on: its stored length, and the SHA-256 of that many bytes'),
  })
  .meta({ title: 'cutoff evidence', description: 'What session logs show about lost work. Null means not logged.' })

/** The compiler writes an inferred type out in full, so the published declarations need no zod. */
// oxlint-disable-next-line typescript/explicit-function-return-type
const parsed = (value: unknown) => EVIDENCE.parse(value)

export type Evidence = ReturnType<typeof parsed>
export type EvidenceFinding = Evidence['findings'][number]
export type EvidenceCall = EvidenceFinding['calls'][number]
export type EvidenceLoss = NonNullable<Evidence['losses']>[number]
export type EvidenceSession = Evidence['sessions'][number]
export type EvidenceControl = NonNullable<Evidence['control']>
export type EvidenceRule = Evidence['rules'][number]
export type ReplaySide = Evidence['replay'][number]

/** It allows fields that it does not name, so a copy that was saved today accepts what later releases write. */
export const evidenceJsonSchema = (): object => z.toJSONSchema(EVIDENCE, { io: 'input', target: 'draft-7' })
