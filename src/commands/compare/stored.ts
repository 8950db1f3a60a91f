// Saved results as a side of a comparison. Only what is compared is required, so earlier and later files open too.
import * as z from 'zod'
import { readJson, validated } from '../../logs/document.js'
import { STATUSES } from '../../output/gate.js'
import { groupBy } from '../../session/group.js'
import type { SavedDrill } from './drills.js'
import type { Sample } from './sample.js'

const count = z.int().nonnegative()
const text = z.string().nullable().default(null)
const flag = z.boolean().optional()
const place = z.number().nullable().default(null)
const time = z.iso.datetime({ offset: true }).nullable()

/** Before there was a `partial`, a short rewrite was saved as recovered, and a repaired half that ran was not followed. */
const CALL = z
  .object({ delivery: text, shrunk: flag, complete: flag, succeeded: flag })
  .transform(({ delivery, shrunk, complete, succeeded }) => {
    if (delivery === 'recovered' && shrunk) return { delivery: 'partial' }
    return { delivery: delivery ?? (complete === false && succeeded ? 'unknown' : null) }
  })

const CENSUS = z.object({
  schema: z.literal('cutoff.census/1'),
  sessions: z.array(
    z.object({
      id: z.string(),
      label: text,
      parent: text,
      origin: z.enum(['root', 'subagent', 'fork']),
      file: z.string(),
      harness: z.string().default('dsh'),
      harnessVersion: text,
      simulated: z.boolean().default(false),
      formatVersion: z.number(),
      createdAt: time,
      lastEventAt: time,
      models: z.array(z.string()),
      caps: z.array(z.number()).default([]),
      outcome: z.string(),
      responses: count,
      outputTokens: z.number().nonnegative().nullable(),
      responsesWithoutUsage: count,
      task: text,
      deliveredFiles: count.nullable().default(null),
      lostToFailures: count.nullable().default(null),
      findings: z.array(
        z.object({ kind: z.string(), failure: z.object({}).nullable().default(null), calls: z.array(CALL) }),
      ),
    }),
  ),
  losses: z.array(z.object({ attempts: z.array(z.object({ file: z.string(), call: place })) })).optional(),
  problems: z.array(
    z.object({ file: z.string(), severity: z.enum(['note', 'damaged', 'unreadable']), message: z.string() }),
  ),
})

const DRILL = z.object({
  schema: z.literal('cutoff.drill/1'),
  harness: z.object({ name: z.string(), userAgent: text }),
  from: z.object({ session: z.string(), turn: place, step: place, attempt: place }).nullable().default(null),
  scenarios: z.array(
    z.object({
      name: z.string(),
      protocol: text,
      cap: z.number().nullable().default(null),
      requests: count.nullable().default(null),
      outputTokens: count.nullable().default(null),
      checks: z.array(z.object({ rule: z.string(), status: z.enum(STATUSES) })),
    }),
  ),
})

const SAVED = z.discriminatedUnion('schema', [CENSUS, DRILL])

export function readSaved(file: string): Sample | SavedDrill {
  const saved = validated(file, readJson(file), SAVED, 'a saved census or drill')
  if (!('sessions' in saved) || !saved.losses) return saved
  // Calls that a cut dropped are counted too, which is harmless: a session has lost work or has not.
  const lost = groupBy(
    saved.losses.flatMap(({ attempts }) => attempts.filter(({ call }) => call !== null)),
    (one) => one.file,
  )
  for (const session of saved.sessions) session.lostToFailures ??= lost.get(session.file)?.length ?? 0
  return saved
}
