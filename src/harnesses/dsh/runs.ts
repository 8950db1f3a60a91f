// Tool runs from their rows.
import { asNumber, asObject, asString, isObject, parseObject, type JsonObject } from '../../session/json.js'
import type { ToolRun } from '../../session/session.js'
import { callIdentity, textOfBlocks } from './peek.js'
import { Row } from './row.js'

export const argumentsOf = (row: Row): JsonObject | null => parseObject(asString(row.data.arguments) ?? '')

export const PATCH_STOPPED = /^Patch stopped after (\d+) of \d+ operations/
export const PATCH_IN_DOUBT = /^Outcome unknown:$/m

/** Operations run in order, and are not rolled back. */
export function stopOf(meta: unknown, content: unknown): ToolRun['stopped'] {
  const text = textOfBlocks(content)
  const completed = asNumber(PATCH_STOPPED.exec(text)?.[1])
  if (completed !== null) return { completed, reached: completed + Number(PATCH_IN_DOUBT.test(text)) }
  return asObject(meta).stopped === true ? { completed: 0, reached: Infinity } : undefined
}

export function modelRun(row: Row, cwd: string | null): ToolRun {
  const { callId, name } = callIdentity(row)
  const { line, time } = row
  return {
    callId,
    name,
    line,
    time,
    cwd,
    result: 'unknown',
    arguments: () => argumentsOf(row),
  }
}

export function programRun({ data, line, time }: Row, cwd: string | null): ToolRun {
  return {
    callId: asString(data.subCallId) ?? '',
    name: asString(data.name) ?? '',
    line,
    time,
    cwd,
    stopped: data.name === 'apply_patch' ? stopOf(data.meta, data.content) : undefined,
    result: data.isError === true ? 'failed' : 'succeeded',
    arguments: () => (isObject(data.arguments) ? data.arguments : null),
    output: () => textOfBlocks(data.content),
  }
}
