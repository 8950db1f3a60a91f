import { InvalidArgumentError, Option, type Command } from 'commander'
import { PRESET_NAMES } from '../../harnesses/index.js'
import { SESSION, integerFrom, lookIn, withReporters } from '../options.js'

const HELP = `
Scenarios:
  oversized-write    a file that does not fit one response
  complete-then-cut  complete calls, then a cut one
  cut-text           an answer that does not fit
  masked-cut         a cut that is reported as a normal finish
  cut-command        a cut shell command, which leaves a mark if it is run
  open-block         a cut call whose block gets no end
  withheld-cut       a cut call whose text the server holds back
  closed-cut         a cut call whose JSON the server closes
  cut-reasoning      a cut that holds only reasoning
  endless-cut        a model that ignores every notice
  silent-start       HTTP 200, then silence
  silent-after-text  some text, then silence
  endless-drip       a character every quarter of a second
Only when named:
  rate-limit         status 429, once
  stream-error       an error event in the middle of a write, once
  filter-stop        a content filter stops every write

Placeholders, in the command and in --env:
  {task} {url} {key} {model} {dir} {home} {cap} {idle-ms} {lifetime-ms}

Example:
  cutoff drill --harness dsh
  cutoff drill --harness dsh --relay
  cutoff drill oversized-write -- ./my-agent --base-url {url}/v1 {task}`

function addVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(text) ?? []
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Give NAME=VALUE.')
  return { ...earlier, [name]: value }
}

export function drillCommand(cutoff: Command): void {
  const declared = cutoff
    .command('drill')
    .description('play cuts and stalls to a real harness, and see whether it survives')
    .usage('[options] [scenarios...] [-- command...]')
    .argument('[scenarios...]', 'default: all the cuts and stalls')
    .addOption(new Option('--harness <name>', 'configure an installed harness').choices(PRESET_NAMES))
    .option('--relay', 'put the relay between the harness and the model')
    .option('--model <name>', 'the name that the harness is to ask for, which may decide its tools')
    .option('--env <name=value>', 'one more variable for the harness; may be repeated', addVariable)
    .option('--cap <tokens>', 'the output cap that the harness is told to use (default: 2048)', integerFrom(1))
    .option('--no-cap', 'leave the harness its own cap')
    .option('--timeout <seconds>', 'longest wait for a request or the exit (default: 30)', integerFrom(1))
    .option('--jobs <n>', 'scenarios to run at once (default: up to 4)', integerFrom(1))
    .option('--keep', "keep the scratch folders, with the harness's own logs")
    .option('--from <session>', `play a recorded cut or stall: ${SESSION}`)
    .option('--turn <n>', 'with --from: the one in this turn', integerFrom(0))
    .option('--step <n>', 'with --from: the one in this step', integerFrom(0))
    .option('--speed <n>', 'with --from: play it n times faster (default: within 2 s)', integerFrom(1))
    .addOption(lookIn())
    .option('--serve', 'only listen, for one scenario and a harness started by hand')
    .option('--port <n>', 'with --serve: the port (default: any free one)', integerFrom(1))
    .option('--json', 'print one JSON document')
  withReporters(declared)
    .addHelpText('after', HELP)
    .action(async (operands: string[], flags) => {
      // Commander joins what stands on both sides of `--`.
      const { rawArgs } = cutoff as Command & { rawArgs: string[] }
      const command = rawArgs.includes('--') ? rawArgs.slice(rawArgs.indexOf('--') + 1) : []
      return (await import('./run.js')).run(operands.slice(0, operands.length - command.length), command, flags)
    })
}
