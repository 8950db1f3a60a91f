// Saved results as a side of a comparison. Only what is compared is required, so earlier and later files open too.
import * as z from 'zod'
import { readJson, validated } from '../../logs/document.js'
import { STATUSES } from '../gate.js'
import type { SavedDrill } from './drills.js'
import type { Sample } from './sample.js'

const count = z.int().nonnegative()
const text = z.string().nullable().default(null)
const place = z.number().nullable().default(null)
const time = z.iso.datetime({ offset: true }).nullable()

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
      findings: z.array(z.object({ kind: z.string(), calls: z.array(z.object({ delivery: text })) })),
    }),
  ),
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
      checks: z.array(z.object({ rule: z.string(), status: z.enum(STATUSES) })),
    }),
  ),
})

const SAVED = z.discriminatedUnion('schema', [CENSUS, DRILL])

export const readSaved = (file: string): Sample | SavedDrill =>
  validated(file, readJson(file), SAVED, 'a saved census or drill')
