import { InputError, type Problem } from '../session/session.js'

/** Nothing in the file says that it is a session log. */
export class NotALog extends InputError {}

const MOST_LISTED = 5

/** What went wrong in one log. Damage past the first few places is only counted. */
export class ProblemList {
  private readonly listed: Problem[] = []
  private damagedPlaces = 0
  private isTorn = false

  constructor(private readonly file: string) {}

  /** A torn frame usually ends in a torn line too; the first report stands. */
  torn(where: string): void {
    if (!this.isTorn) this.note(`torn tail at ${where}, as in a live or killed session; all whole records were read`)
    this.isTorn = true
  }

  note(message: string): void {
    this.listed.push({ file: this.file, severity: 'note', message })
  }

  damage(message: string): void {
    if (++this.damagedPlaces <= MOST_LISTED) this.listed.push({ file: this.file, severity: 'damaged', message })
  }

  get isEmpty(): boolean {
    return this.listed.length === 0
  }

  get all(): Problem[] {
    const more = this.damagedPlaces - MOST_LISTED
    if (more <= 0) return this.listed
    return [...this.listed, { file: this.file, severity: 'damaged', message: `and ${more} more damaged places` }]
  }
}

const SYSTEM_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EFBIG: 'the limit on the size of a file was reached',
  EISDIR: 'it is a folder',
  ELOOP: 'a loop of symbolic links',
}

/** Words for bad input or a failed system call. Any other error is a bug, and is thrown again. */
export function systemErrorMessage(error: unknown): string {
  if (error instanceof InputError) return error.message
  const { code, syscall, message } = error as NodeJS.ErrnoException
  if (syscall === undefined || code === undefined) throw error
  return SYSTEM_ERRORS[code] ?? message
}
