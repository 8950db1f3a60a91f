import type { Timers } from '../../engine/clock.js'

interface Alarm {
  at: number
  fire: () => void
}

/** Time that passes only when something sleeps, and at once. The engine sets one alarm at a time. */
export class VirtualClock implements Timers {
  time = 0
  private alarmed: Alarm | null = null

  alarm(ms: number, fire: () => void): () => void {
    const alarm = (this.alarmed = { at: this.time + ms, fire })
    return () => {
      if (this.alarmed === alarm) this.alarmed = null
    }
  }

  /** A sleeper that an alarm overtakes has been abandoned, and never wakes. */
  sleep(ms: number): Promise<void> {
    const alarm = this.alarmed
    if (!alarm || this.time + ms < alarm.at) {
      this.time += ms
      return Promise.resolve()
    }
    this.time = alarm.at
    this.alarmed = null
    alarm.fire()
    return new Promise(() => {})
  }
}
