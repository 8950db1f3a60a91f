// Events that wait for the end of their reply. Each is some 200 bytes round one token, so they are kept compressed.
// `CompressionStream` would do, but the native memory of its coders is freed late: it doubles the relay's size.
import { deflateSync, inflateSync } from 'fflate/browser'
import type { Outlet } from './outlet.js'

const BATCH_CHARS = 1 << 14
const utf8 = new TextEncoder()

export class Held {
  private readonly batches: Uint8Array[] = []
  private latest = ''

  add(text: string): void {
    if ((this.latest += text).length < BATCH_CHARS) return
    this.batches.push(deflateSync(utf8.encode(this.latest), { level: 1, mem: 0 }))
    this.latest = ''
  }

  async writeTo(outlet: Outlet): Promise<void> {
    for (const batch of this.batches.splice(0)) {
      outlet.write(inflateSync(batch))
      await outlet.drained()
    }
    outlet.write(this.latest)
  }
}
