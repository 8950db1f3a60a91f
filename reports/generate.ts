// `npm run reports` rewrites the incident's evidence, the published schema, the manual's reference and the README's recording.
import { rmSync } from 'node:fs'
import { writeFiles } from '../src/output/files.js'
import { ROOT, generatedFiles } from './build.js'
import { recording } from './recording.js'
import { referencePage } from './reference.js'

const files = [...(await generatedFiles()), referencePage(ROOT), recording(ROOT)]
rmSync(`${ROOT}reports/incident`, { recursive: true, force: true })
await writeFiles(ROOT, files, { replace: true })
