import { InvalidArgumentError, Option, type Command } from 'commander'
import { HARNESSES } from '../../harnesses/index.js'
import { example, integerFrom } from '../options.js'
import type { RelayFlags } from './run.js'

const upTo =
  (most: number) =>
  (text: string): number => {
    const value = integerFrom(0)(text)
    if (value > most) throw new InvalidArgumentError(`Give at most ${most}.`)
    return value
  }

/** A timer with a longer delay fires at once. */
const milliseconds = upTo(2 ** 31 - 1)

export function relayCommand(cutoff: Command): void {
  const command = cutoff
    .command('relay')
    .description('stand between a harness and its provider, and make each cut reply whole')
    .usage('--upstream URL [options] [-- command...]')
    .showHelpAfterError("(a harness's command goes last, after --)")
    .argument('[command...]', "a harness to run through the relay; {url} stands for the relay's address")
    .requiredOption('--upstream <url>', "the provider's base URL, as the harness would be given it")
    .addOption(
      new Option('--harness <name>', 'set this harness up for the one run').choices(
        HARNESSES.flatMap(({ name, relay }) => (relay ? name : [])),
      ),
    )
    .option('--port <n>', 'the port on 127.0.0.1 (default: any free one)', upTo(65_535))
    .option('--escalate', 'allow one raise of the output cap, for follow-ups')
    .option('--log <file>', 'add a JSON line for each recovery')
    .option('--idle-ms <ms>', 'longest silence of a stream; 0 is no limit (default: 240000)', milliseconds)
    .option('--lifetime-ms <ms>', 'longest time of one request (default: no limit)', milliseconds)
    .option('--max-request-mib <n>', 'refuse a larger request (default: 64)', integerFrom(1))
    .option('--max-reply-mib <n>', 'pass a larger reply on without recovery (default: 128)', integerFrom(1))
    .option('--json', "with no command, print the relay's address as a JSON document")
    .action(async (words: string[], flags: RelayFlags) => (await import('./run.js')).run(words, flags))
  example(command, 'relay --harness dsh --upstream https://api.deepseek.com -- dsh web')
}
