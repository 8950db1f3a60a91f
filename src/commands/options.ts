// Arguments and options that several commands declare.
import { InvalidArgumentError, Option, type Command } from 'commander'
import { HARNESSES } from '../harnesses/index.js'

export const integerFrom =
  (least: number) =>
  (text: string): number => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN
    if (Number.isSafeInteger(value) && value >= least) return value
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`)
  }

export const PATHS =
  'logs, folders, homes, export ZIPs or starts of session ids, or - for standard input (default: $DSH_HOME/sessions, else ~/.dsh/sessions)'
export const SESSION = "a log, a session's folder, or the start of a session id"

export const withOutput = (command: Command): Command =>
  command
    .option('--json', 'print one JSON document')
    .option('--tz <zone>', 'time zone for showing and reading times, such as Asia/Shanghai or +08:00')

/** `withFilters` adds it. A command that has only `lookIn` adds it beside that. */
export const harnessOption = (): Option =>
  new Option('--harness <name>', "only this harness's sessions, from its home if no path is given").choices(
    HARNESSES.map(({ name }) => name),
  )

export const withFilters = (command: Command): Command =>
  withOutput(command)
    .option('--parent <id>', 'only the descendants of this session')
    .option('--since <time>', 'only sessions active since a date, a time, or an age such as 2h or 7d')
    .option('--until <time>', 'only sessions created by then')
    .option('--model <name>', 'only sessions that used a model whose name contains this')
    .addOption(harnessOption())
    .addOption(lookIn())
    .option('--no-cache', 'read every log afresh, and keep no index')

export const lookIn = (): Option =>
  new Option('--in <path>', "where to look for a session id (default: each harness's home)")

export const example = (command: Command, line: string): Command =>
  command.addHelpText('after', `\nExample:\n  cutoff ${line}`)

/** The flags that `reportGate` reads, besides `--json`. */
export const withReporters = (command: Command): Command =>
  command
    .option('--junit <file>', 'also write the results as JUnit XML')
    .option('--github', 'also print GitHub Actions annotations, and add to the step summary')
    .option('--all', 'list every result, not only those that need attention')
    .addOption(new Option('--quiet', 'print only the verdict line').conflicts('json'))

/** Commander lets a second value replace the first. A flag that may be repeated gathers a list or a record. */
export function refuseRepeats(command: Command): void {
  const given = new Map<string, Option>()
  for (const option of command.options) {
    const key = option.attributeName()
    command.on(`option:${option.name()}`, () => {
      const earlier = given.get(key)
      given.set(key, option)
      const value: unknown = command.getOptionValue(key)
      const gathers = Array.isArray(value) || value?.constructor === Object
      if (!earlier || gathers || (earlier === option && !option.required && !option.optional)) return
      command.error(
        earlier === option
          ? `error: option '${option.flags}' was given twice, but takes one value`
          : `error: option '${option.flags}' cannot be used with option '${earlier.flags}'`,
      )
    })
  }
  command.commands.forEach(refuseRepeats)
}
