// The command line. Each command's code is loaded only when it runs.
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { EXIT, reportError } from './output/exit.js'
import { addAdviceCommands } from './cli/program/advice.js'
import { addDrillCommands } from './cli/program/drill.js'
import { addGateCommands } from './cli/program/gates.js'
import { addReadingCommands } from './cli/program/reading.js'
import { addReplayCommands } from './cli/program/replaying.js'
import { addSharingCommands } from './cli/program/sharing.js'
import { example } from './commands/options.js'

const { version } = createRequire(import.meta.url)('agent-cutoff/package.json') as { version: string }

function program(): Command {
  const cutoff = new Command('cutoff')
    .description('Find the tool calls that a coding agent lost to its output-token cap.')
    .version(version)
    .exitOverride()
  example(cutoff, 'census --since 1d')

  addReadingCommands(cutoff)
  addReplayCommands(cutoff)
  addAdviceCommands(cutoff)
  addGateCommands(cutoff)
  addSharingCommands(cutoff)
  addDrillCommands(cutoff)
  for (const command of cutoff.commands.filter(
    ({ registeredArguments }) => registeredArguments[0]?.name() === 'session',
  ))
    command.showHelpAfterError('(give one session; --in PATH says where to look for its id)')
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
