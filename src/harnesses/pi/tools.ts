import type { Arguments } from '../../session/arguments.js'
import { asArray, asObject, asString } from '../../session/json.js'
import { named, type FileChange, type Tool, type ToolTable } from '../../session/tools.js'

const lengthOf = (text: unknown): number => asString(text)?.length ?? 0

function editsIn(_: string, { values, state }: Arguments): FileChange[] {
  const path = asString(values.path)
  const growths = asArray(values.edits).map(
    (edit) => lengthOf(asObject(edit).newText) - lengthOf(asObject(edit).oldText),
  )
  const isKnown = state === 'complete' && growths.length > 0
  return path === null ? [] : [{ kind: 'edit', path, chars: isKnown ? growths.reduce((a, b) => a + b) : null }]
}

/** Early releases take one replacement, and later ones a list. */
const editTool = ({ values, open }: Arguments): Tool =>
  'oldText' in values || 'newText' in values || open?.key === 'newText'
    ? { kind: 'edit', pathKey: 'path', payloadKey: 'newText', removedKey: 'oldText' }
    : { kind: 'edit', changesIn: editsIn }

export const TOOLS: ToolTable = new Map<string, Tool | typeof editTool>([
  ...named('read grep find ls tool_search', { kind: 'note', pathKey: 'path' }),
  ...named('bash powershell', { kind: 'command', payloadKey: 'command' }),
  ['write', { kind: 'write', pathKey: 'path', payloadKey: 'content' }],
  ['edit', editTool],
  // The log leaves out the arguments of a script's larger calls, so like a command it may have written what it names.
  ['codemode', { kind: 'command', payloadKey: 'code' }],
  ['subagent', { kind: 'delegate', payloadKey: 'task' }],
])
