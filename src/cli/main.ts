// The command line. Each command's code is loaded only when it runs.
import { createRequire } from 'node:module'
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander'
import { EXIT, reportError } from './exit.js'

const { version } = createRequire(import.meta.url)('agent-cutoff/package.json') as { version: string }

const integerFrom =
  (least: number) =>
  (text: string): number => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN
    if (Number.isSafeInteger(value) && value >= least) return value
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`)
  }

const PATHS = 'logs, folders or DSH homes, or - for standard input (default: $DSH_HOME/sessions, else ~/.dsh/sessions)'
const SESSION = "a log, a session's folder, or the start of a session id"

const withOutput = (command: Command): Command =>
  command
    .option('--json', 'print one JSON document')
    .option('--tz <zone>', 'time zone for showing and reading times, such as Asia/Shanghai or +08:00')

const withFilters = (command: Command): Command =>
  withOutput(command)
    .option('--parent <id>', 'only the descendants of this session')
    .option('--since <time>', 'only sessions active since a date, a time, or an age such as 2h or 7d')
    .option('--until <time>', 'only sessions created by then')
    .option('--model <name>', 'only sessions that used a model whose name contains this')

const lookIn = (): Option => new Option('--in <path>', 'where to look for a session id (default: the DSH home)')

const example = (command: Command, line: string): Command =>
  command.addHelpText('after', `\nExample:\n  cutoff ${line}`)

function program(): Command {
  const cutoff = new Command('cutoff')
    .description('Find the tool calls that a coding agent lost to its output-token cap.')
    .version(version)
    .exitOverride()
  example(cutoff, 'census --since 1d')

  withFilters(example(cutoff.command('census'), 'census ~/.dsh --parent 5f1c'))
    .description('which sessions were cut, what was lost, and what it cost')
    .argument('[paths...]', PATHS)
    .addOption(new Option('--quiet', 'print only the verdict lines').conflicts('json'))
    .option('--all', 'list every affected session and finding, not only the worst')
    .action(async (paths, flags) => (await import('./census.js')).run(paths, flags))

  withFilters(example(cutoff.command('steps'), 'steps ~/.dsh --format csv > steps.csv'))
    .description("each attempt's tokens against the cap and the window")
    .argument('[sessions...]', `${SESSION}; with --format or --json, also whole folders (default: the DSH home)`)
    .addOption(
      new Option('--format <format>', 'flat records, one per attempt').choices(['csv', 'ndjson']).conflicts('json'),
    )
    .addOption(lookIn())
    .action(async (sessions, flags) => (await import('./steps.js')).run(sessions, flags))

  withOutput(example(cutoff.command('inspect'), 'inspect 9b9ae011 --turn 1 --step 23'))
    .description('each call rebuilt from its chunks, and where the cut fell')
    .argument('<session>', SESSION)
    .option('--turn <n>', 'only this turn', integerFrom(0))
    .option('--step <n>', 'only this step', integerFrom(0))
    .option('--all', 'every attempt, not only those with a finding')
    .addOption(lookIn())
    .action(async (session, flags) => (await import('./inspect.js')).run(session, flags))

  withFilters(example(cutoff.command('replay'), 'replay ~/.dsh --policy corrected --size 120000'))
    .description('what a corrected engine would have delivered')
    .argument('[paths...]', PATHS)
    .addOption(new Option('--policy <name>', 'one policy (default: all, side by side)').choices(['dsh', 'corrected']))
    .option('--escalate', 'treat the logged cap as a default that the corrected engine may raise')
    .option('--size <chars>', 'assumed full size of cut work (default: twice what streamed)', integerFrom(1))
    .option('--max-call-cuts <n>', 'go on after this many cuts of one call (default: 2)', integerFrom(0))
    .option('--max-text-cuts <n>', 'go on after this many cuts of one text (default: 3)', integerFrom(0))
    .option('--all', 'list every cut')
    .action(async (paths, flags) => (await import('./replay.js')).run(paths, flags))

  withOutput(example(cutoff.command('demo'), 'demo --tz +08:00'))
    .description('the census and replay of a built-in synthetic incident')
    .action(async (flags) => (await import('./demo.js')).run(flags))

  return cutoff
}

export async function main(argv: readonly string[]): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      // A reader that has seen enough, such as `head`, is not a failure.
      if (error.code !== 'EPIPE') reportError(error)
      process.exit()
    })
  }
  try {
    await program().parseAsync(argv)
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput
    else reportError(error)
  }
}
