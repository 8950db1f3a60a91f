// The body of the response that the harness reads.
const utf8 = new TextEncoder()

export class Outlet {
  readonly stream: ReadableStream<Uint8Array>
  isOpen = true
  private controller!: ReadableStreamDefaultController<Uint8Array>
  private wake = (): void => {}

  constructor(onCancel: () => void) {
    this.stream = new ReadableStream({
      start: (controller): void => void (this.controller = controller),
      pull: (): void => this.wake(),
      cancel: (): void => {
        this.end()
        onCancel()
      },
    })
  }

  write(data: string | Uint8Array): void {
    if (this.isOpen && data.length > 0) this.controller.enqueue(typeof data === 'string' ? utf8.encode(data) : data)
  }

  /** Resolves once the harness has read all that was written, or has gone. */
  async drained(): Promise<void> {
    if (this.isOpen && this.controller.desiredSize! <= 0) await new Promise<void>((resolve) => (this.wake = resolve))
  }

  close(): void {
    if (this.end()) this.controller.close()
  }

  fail(error: unknown): void {
    if (this.end()) this.controller.error(error)
  }

  private end(): boolean {
    const wasOpen = this.isOpen
    this.isOpen = false
    this.wake()
    return wasOpen
  }
}
