// The generated files of `reports/` and `schema/`.
import { fileURLToPath } from 'node:url'
import { evidence } from '../src/commands/evidence/index.js'
import { evidenceFiles, type EvidenceFile } from '../src/commands/evidence/documents/files.js'
import { evidenceJsonSchema } from '../src/commands/evidence/schema.js'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))

const SETTINGS = {
  parent: '0d5e22a7',
  control: 'b957e957',
  keepNames: true,
  harnessVersion: '0.1.6-alpha.2, synthetic reconstruction',
}

/** Paths are from the repository's root. */
export async function generatedFiles(): Promise<EvidenceFile[]> {
  const incident = await evidence([`${ROOT}fixtures/incident`], SETTINGS)
  const english = await evidenceFiles(incident, { zone: 'UTC+8' })
  const chinese = await evidenceFiles(incident, { zone: 'UTC+8', lang: 'zh' })
  return [
    ...english.map(({ path, content }) => ({ path: `reports/incident/${path}`, content })),
    { path: 'reports/incident/issue.zh.md', content: chinese.find(({ path }) => path === 'issue.md')!.content },
    { path: 'schema/evidence-1.schema.json', content: `${JSON.stringify(evidenceJsonSchema(), null, 2)}\n` },
  ]
}
