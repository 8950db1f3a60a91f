import { rmSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll } from 'vitest'
import { scratchRoot } from './helpers.js'

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) })

process.env.XDG_CACHE_HOME = join(scratchRoot, 'cache')

afterAll(() => rmSync(scratchRoot, { recursive: true, force: true }))
