// Evidence as it is stored: the figures, with the lines that word them and the command that makes them again.
import { createRequire } from 'node:module'
import { verdictLines } from '../../output/verdict.js'
import { collect } from './collect.js'
import { commandOf, type EvidenceOptions } from './options.js'
import type { Evidence } from './schema.js'

export const TOOL = createRequire(import.meta.url)('agent-cutoff/package.json') as { name: string; version: string }

/** `lengths` pins logs to how they stood when they were that long. */
export async function evidenceAt(
  paths: readonly string[],
  given: EvidenceOptions,
  lengths?: ReadonlyMap<string, number>,
): Promise<Evidence> {
  const { options, harnesses, ...figures } = await collect(paths, given, lengths)
  return {
    schema: 'cutoff.evidence/1',
    tool: { name: TOOL.name, version: TOOL.version },
    command: commandOf(options),
    options,
    harnesses,
    verdict: verdictOf(figures.totals),
    ...figures,
  }
}

export const verdictOf = (totals: Evidence['totals']): string[] => verdictLines({ partial: 0, ...totals })

/** What the logs under `paths` show, holding no text of theirs but public names. */
export const evidence = (paths: readonly string[] = [], options: EvidenceOptions = {}): Promise<Evidence> =>
  evidenceAt(paths, options)

/** Opens an `evidence.json` of this or any earlier release, with any fields that this one does not know. */
export async function readEvidence(file: string): Promise<Evidence> {
  const [{ readJson, validated }, { EVIDENCE }] = await Promise.all([
    import('../../logs/document.js'),
    import('./schema.js'),
  ])
  const document = readJson(file)
  validated(file, document, EVIDENCE, 'an evidence file')
  return document as Evidence
}
