import type { JsonObject } from './json.js'
import { isDelta, type Finish, type ModelChunk } from './message.js'
import { ReplyBuilder, type Delta, type Reply, type ReplyBlock, type Usage } from './reply.js'
import type { ToolTable } from './tools.js'

const LONGEST_RUN = 64

/** The chunks of one live response, put together. */
export class Received {
  finish: Finish | null = null
  usage: Usage | null = null
  nativeUsage: JsonObject | undefined
  private readonly joined = new ReplyBuilder()
  /** Deltas of one block. Joined one at a time, each would cost ten times its length for as long as it streams. */
  private run: Delta[] = []

  add(chunk: ModelChunk): void {
    if (isDelta(chunk)) this.addDelta(chunk)
    else if (chunk.type === 'block-end') this.builder.end(chunk.index, chunk.native)
    else if (chunk.type === 'finish') this.finish = chunk
    else if (chunk.type === 'usage') [this.usage, this.nativeUsage] = [chunk.usage, chunk.native]
  }

  get blocks(): ReplyBlock[] {
    return this.builder.all
  }

  reply(stoppedEarly: boolean, tools?: ToolTable): Reply {
    return this.builder.build(stoppedEarly, tools, this.finish?.cutsLastCall)
  }

  private addDelta(delta: Delta): void {
    if (this.run[0]?.index !== delta.index || this.run.length === LONGEST_RUN) this.settle()
    this.run.push(delta)
  }

  private settle(): void {
    const texts = this.run.map(({ text }) => text).filter(Boolean)
    for (const [at, delta] of this.run.entries())
      this.joined.add({ ...delta, text: at === 0 ? texts.join('') : '' }, at === 0 ? texts.length : 0)
    this.run = []
  }

  private get builder(): ReplyBuilder {
    this.settle()
    return this.joined
  }
}
