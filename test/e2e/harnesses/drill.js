// Installs one harness of the scoreboard and drills it: `npm run drill -- ID [scenarios and options]`.
import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { ENTRANTS, pathOf } from './entrants.js'

const [id, ...words] = process.argv.slice(2)
const entrant = ENTRANTS.find((one) => one.id === id)
if (!entrant) {
  console.error(`Name one of: ${ENTRANTS.map((one) => one.id).join(', ')}`)
  process.exit(2)
}
const cutoff = fileURLToPath(new URL('../../../bin/cutoff.cjs', import.meta.url))
const options = { stdio: 'inherit', env: { ...process.env, PATH: pathOf(entrant) } }
process.exitCode = spawnSync(process.execPath, [cutoff, 'drill', ...entrant.flags, ...words], options).status ?? 2
