// A `write` tool that states its budget and can append. The engine handles `piece`; the host, the rest.
import { asString, type JsonObject } from '../session/json.js'
import { pieceChars } from './budget.js'
import { POLICIES, type Policy } from './policy.js'

export interface ToolDefinition {
  name: string
  description: string
  /** A JSON Schema. */
  parameters: JsonObject
}

/** `cap` is the output limit of one response, in tokens. Only a policy that joins pieces offers `piece`. */
export function writeTool(cap: number, policy: Pick<Policy, 'maxPieces'> = POLICIES.corrected): ToolDefinition {
  const text = (description: string): JsonObject => ({ type: 'string', description })
  const piece = {
    ...text('For a file sent in several calls. Nothing is written until the last.'),
    enum: ['first', 'next', 'last'],
  }
  return {
    name: 'write',
    description:
      `Writes a file. One response holds ${cap} tokens, so put at most ${pieceChars(cap)} characters of content in ` +
      'one call, and send a longer file in pieces. Give content last.',
    parameters: {
      type: 'object',
      properties: {
        ...(policy.maxPieces > 0 && { piece }),
        file_path: text('The file to write.'),
        append: { type: 'boolean', description: 'Add to the end of the file that is there, instead of replacing it.' },
        expected_sha256: text('Refuse unless the file that is there has this SHA-256, as given by the last write.'),
        content: text('The text.'),
      },
      required: ['file_path', 'content'],
    },
  }
}

/** `content` is what the file should now hold, and null when the call is refused. `text` is for the model. */
export type PlannedWrite =
  { content: string; text: string; failed: false } | { content: null; text: string; failed: true }

export async function sha256(text: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('')
}

/** What a call to `write` does to a file that holds `current`, or that is absent. The hash stops a second append. */
export async function planWrite(args: JsonObject, current: string | null): Promise<PlannedWrite> {
  const refuse = (text: string): PlannedWrite => ({ content: null, text: `${text} Nothing was written.`, failed: true })
  const [added, expected] = [asString(args.content), asString(args.expected_sha256)]
  if (added === null) return refuse('"content" must be a string.')
  if (typeof (args.append ?? false) !== 'boolean') return refuse('"append" must be true or false.')
  if (expected !== null) {
    if (current === null) return refuse('"expected_sha256" was given, but there is no such file.')
    const actual = await sha256(current)
    if (actual !== expected.toLowerCase()) return refuse(`The file's SHA-256 is ${actual}, not the one expected.`)
  }
  const content = args.append === true ? (current ?? '') + added : added
  return {
    content,
    text: `The file has ${content.length} characters, SHA-256 ${await sha256(content)}.`,
    failed: false,
  }
}
