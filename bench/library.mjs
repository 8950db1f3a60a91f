// The census as a program that imports the library runs it.
import { census } from 'agent-cutoff'

console.log(JSON.stringify({ totals: (await census([process.argv[2]])).totals }))
