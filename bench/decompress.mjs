// The floor: decompresses every log in a home with the census's own library, on all cores, and does nothing else.
// A plain log is only read.
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { decompress } from '@mongodb-js/zstd'

const home = process.argv[2]
const names = readdirSync(home, { recursive: true }).filter((name) => name.includes('.jsonl'))
let decodedBytes = 0

await Promise.all(
  Array.from({ length: 4 }, async () => {
    for (let name; (name = names.pop());) {
      const stored = readFileSync(join(home, name))
      const { length } = name.endsWith('.zstd') ? await decompress(stored) : stored
      decodedBytes += length
    }
  }),
)
console.log(JSON.stringify({ decodedBytes }))
