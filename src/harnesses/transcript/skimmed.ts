// Calls and results whose text stays in the log's bytes until something asks for it.
import { read, readText, sizeOf } from '../../logs/skim.js'
import { sumOf } from '../../session/group.js'
import { asArray, asObject, asString, type JsonObject } from '../../session/json.js'
import type { CallResult, LoggedCall } from './attempt.js'

/** The `text` of each block, or else the content itself. Any of them may be unread. */
export const textsIn = (content: unknown): unknown[] =>
  Array.isArray(content) ? content.flatMap((block) => asObject(block).text ?? []) : [content]

export const textOf = (content: unknown): string =>
  textsIn(read(content))
    .flatMap((text) => asString(read(text)) ?? [])
    .join('\n')

/** Makes the text when it is asked for. */
export const proseOf = (text: unknown) => (): string => readText(text)

export class SkimmedResult implements CallResult {
  constructor(
    public outcome: CallResult['outcome'],
    private readonly content: unknown,
    readonly line: number,
  ) {}

  get text(): string {
    return textOf(this.content)
  }

  get size(): number {
    if (!Array.isArray(this.content)) return sizeOf(this.content)
    return sumOf(asArray(this.content), (block) => sizeOf(asObject(block).text))
  }
}

export class SkimmedCall implements LoggedCall {
  unparsed: LoggedCall['unparsed']
  rawChars: number | undefined
  result: CallResult | undefined
  private parsed: JsonObject | null = null

  constructor(
    readonly id: string,
    readonly name: string,
    private readonly logged: unknown,
    public line: number,
    readonly time: number | null,
  ) {}

  get input(): JsonObject {
    return (this.parsed ??= asObject(read(this.logged)))
  }
}
