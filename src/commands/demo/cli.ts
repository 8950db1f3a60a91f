import type { Command } from 'commander'
import { example, withOutput } from '../options.js'

export function demoCommand(cutoff: Command): void {
  withOutput(example(cutoff.command('demo'), 'demo --tz +08:00'))
    .description('the census and replay of a built-in synthetic incident')
    .action(async (flags) => (await import('./run.js')).run(flags))
}
