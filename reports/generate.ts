// Rewrites the incident's evidence and the published schema: `npm run reports`.
import { rmSync } from 'node:fs'
import { writeFiles } from '../src/output/files.js'
import { ROOT, generatedFiles } from './build.js'

const files = await generatedFiles()
rmSync(`${ROOT}reports/incident`, { recursive: true, force: true })
await writeFiles(ROOT, files, { replace: true })
