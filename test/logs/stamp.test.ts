import { expect, test } from 'vitest'
import { stampFrom } from '../../src/logs/stamp.js'

test.each([
  ['ext4', 1_700_000_000_123.456, 1_700_000_000_123.456, true],
  ['ext4, with the time set back', 1_700_000_000_000, 1_700_000_050_123.456, true],
  ['FAT', 1_700_000_002_000, 1_700_000_002_000, false],
  ['exFAT', 1_700_000_002_010, 1_700_000_002_010, false],
])('a stamp on %s', (_, mtimeMs, ctimeMs, isTrusted) => {
  expect(stampFrom({ dev: 1, ino: 2, size: 3, mtimeMs, ctimeMs }) !== null).toBe(isTrusted)
})
