// A patch is not JSON, and the commands know only calls that are. So a reader gives one that adds a single file as the
// write that it is, `{path, content}`, and any other as `{input}`.
import type { Arguments } from '../../session/arguments.js'
import type { JsonObject } from '../../session/json.js'
import { addedFile, patchChanges } from '../../session/patch.js'
import type { Tool } from '../../session/tools.js'

const WRITE: Tool = { kind: 'write', pathKey: 'path', payloadKey: 'content' }
const PATCH: Tool = { kind: 'edit', payloadKey: 'input', changesIn: patchChanges }

export const patchTool = ({ values, open }: Arguments): Tool =>
  'path' in values || open?.key === 'content' ? WRITE : PATCH

export const patchArguments = (patch: string): JsonObject => addedFile(patch) ?? { input: patch }

/** As JSON that stops inside its last value, which is a string. */
export const leftOpen = (values: JsonObject): string => JSON.stringify(values).slice(0, -'"}'.length)
