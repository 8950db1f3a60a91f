import { named, type Tool, type ToolTable } from '../../session/tools.js'
import { patchTool } from '../transcript/patch-calls.js'

export const TOOLS: ToolTable = new Map<string, Tool | typeof patchTool>([
  ...named(
    'read glob grep list lsp webfetch websearch codesearch todowrite todoread skill question plan_enter plan_exit',
    { kind: 'note', pathKey: 'filePath' },
  ),
  ...named('bash shell', { kind: 'command', payloadKey: 'command' }),
  ['write', { kind: 'write', pathKey: 'filePath', payloadKey: 'content' }],
  ['edit', { kind: 'edit', pathKey: 'filePath', payloadKey: 'newString', removedKey: 'oldString' }],
  ['multiedit', { kind: 'edit', pathKey: 'filePath' }],
  ['apply_patch', patchTool],
  ['task', { kind: 'delegate', payloadKey: 'prompt' }],
])
