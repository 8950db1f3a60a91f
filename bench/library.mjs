// One command, as a program that imports the library runs it.
import { TOTALS } from './totals.mjs'

const cutoff = await import('agent-cutoff')
const [name, ...paths] = process.argv.slice(2)
const takesList = !['compare', 'inspect', 'context', 'extract'].includes(name)
console.log(JSON.stringify(TOTALS[name](await cutoff[name](...(takesList ? [paths] : paths)))))
