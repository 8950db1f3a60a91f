import { Option, type Command } from 'commander'
import { PATHS, example, integerFrom, withFilters } from '../options.js'

const NEEDS = {
  upstream: 'finish',
  protocol: 'finish',
  upstreamModel: 'finish',
  cap: 'finish',
  keyEnv: 'finish',
  into: 'apply',
}

export function salvageCommand(cutoff: Command): void {
  withFilters(example(cutoff.command('salvage'), 'salvage ~/.dsh --since 1d --out rescued'))
    .description('get the lost text back, with one prompt to finish each file')
    .argument('[paths...]', PATHS)
    .requiredOption('--out <dir>', 'the folder to write in; nothing in it is overwritten')
    .option('--finish', 'have your model write the rest of each lost file')
    .option('--upstream <url>', "with --finish: the provider's base URL")
    .addOption(
      new Option('--protocol <name>', 'with --finish (default: by the URL, else chat)').choices([
        'chat',
        'responses',
        'messages',
      ]),
    )
    .option('--upstream-model <name>', "with --finish: the model to ask (default: the log's)")
    .option('--cap <tokens>', "with --finish: the output cap (default: the log's)", integerFrom(1))
    .option('--key-env <name>', "with --finish: the variable that holds the key (default: the provider's usual one)")
    .option('--apply', 'put each whole file at its target, where no file is')
    .option('--into <dir>', "with --apply: in place of the session's working folder")
    .action(async (paths, flags, command: Command) => {
      for (const option of command.options) {
        const needed = NEEDS[option.attributeName() as keyof typeof NEEDS]
        if (needed && option.attributeName() in flags && !flags[needed])
          command.error(`error: option '${option.flags}' needs --${needed}`)
      }
      return (await import('./run.js')).run(paths, flags)
    })
}
