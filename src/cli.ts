// The command line. Each command's code is loaded only when it runs.
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { censusCommand } from './commands/census/cli.js'
import { checkCommand } from './commands/check/cli.js'
import { compareCommand } from './commands/compare/cli.js'
import { contextCommand } from './commands/context/cli.js'
import { demoCommand } from './commands/demo/cli.js'
import { drillCommand } from './commands/drill/cli.js'
import { evidenceCommand } from './commands/evidence/cli.js'
import { extractCommand } from './commands/extract/cli.js'
import { inspectCommand } from './commands/inspect/cli.js'
import { example, refuseRepeats } from './commands/options.js'
import { relayCommand } from './commands/relay/cli.js'
import { replayCommand } from './commands/replay/cli.js'
import { salvageCommand } from './commands/salvage/cli.js'
import { stepsCommand } from './commands/steps/cli.js'
import { tuneCommand } from './commands/tune/cli.js'
import { EXIT, reportError } from './output/exit.js'
import { writeOut } from './output/stdout.js'

const { version } = createRequire(import.meta.url)('agent-cutoff/package.json') as { version: string }

/** In the order of the help. */
const COMMANDS = [
  censusCommand,
  stepsCommand,
  inspectCommand,
  replayCommand,
  demoCommand,
  salvageCommand,
  contextCommand,
  tuneCommand,
  checkCommand,
  compareCommand,
  evidenceCommand,
  extractCommand,
  drillCommand,
  relayCommand,
]

export function program(): Command {
  const cutoff = new Command('cutoff')
    .description(
      "Find the tool calls that a coding agent lost to its output-token cap.\nWith no command, a census of every harness's home on this machine.",
    )
    .usage('[command] [options]')
    .version(version)
    .exitOverride()
    .configureOutput({ writeOut })
  example(cutoff, 'census --since 1d')

  for (const add of COMMANDS) add(cutoff)
  for (const command of cutoff.commands.filter(
    ({ registeredArguments }) => registeredArguments[0]?.name() === 'session',
  ))
    command.showHelpAfterError('(give one session; --in PATH says where to look for its id)')
  refuseRepeats(cutoff)
  return cutoff
}

/** With no command, the arguments are the options of a census of every home. */
function withCommand([node = '', script = '', ...words]: readonly string[]): string[] {
  const isBare = words.length === 0 || /^--(?!help$|version$)./.test(words[0]!)
  return [node, script, ...(isBare ? ['census', '--all-homes'] : []), ...words]
}

export async function main(argv: readonly string[]): Promise<void> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader that has seen enough, such as `head`, is not a failure.
    if (error.code !== 'EPIPE') reportError(error)
    process.exit()
  })
  // With nowhere to report problems, the work still has to be done, and the exit status still tells of them.
  process.stderr.on('error', () => {})
  try {
    await program().parseAsync(withCommand(argv))
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput
    else reportError(error)
  }
}
