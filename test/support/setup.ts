import { rmSync } from 'node:fs'
import fc from 'fast-check'
import { afterAll } from 'vitest'
import { scratchRoot } from './helpers.js'

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) })

afterAll(() => rmSync(scratchRoot, { recursive: true, force: true }))
