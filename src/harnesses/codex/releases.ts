/** The earliest minor release of 0.x that is known to write a usage record for each response. */
const RECORDS_USAGE = 177

export function recordsUsage(version: string | null): boolean {
  const [major = 0, minor = 0] = (version ?? '').split('.').map(Number)
  return major > 0 || minor >= RECORDS_USAGE
}
