import type { Evidence } from '../schema.js'
import { json } from '../../../output/text.js'
import { CHART_NAMES, chartOf, type ChartName } from './charts.js'
import { reportOf } from './html.js'
import { issueOf } from './markdown.js'
import type { DocumentOptions } from './options.js'
import { View } from './view.js'

export interface EvidenceFile {
  path: string
  content: string
}

/** The charts, `report.html`, `issue.md` and, last, `evidence.json`. Each is made from `evidence` alone. */
export async function evidenceFiles(evidence: Evidence, options: DocumentOptions = {}): Promise<EvidenceFile[]> {
  const view = new View(evidence, options)
  const charts = new Map<ChartName, string>()
  for (const name of CHART_NAMES) {
    const svg = chartOf(view, name, 'wide')
    if (svg !== null) charts.set(name, svg)
  }
  return [
    ...[...charts].map(([name, svg]) => ({ path: `${name}.svg`, content: `${svg}\n` })),
    { path: 'report.html', content: reportOf(view, charts) },
    { path: 'issue.md', content: issueOf(view) },
    { path: 'evidence.json', content: `${json(evidence, 2)}\n` },
  ]
}
