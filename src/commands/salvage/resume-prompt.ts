// The prompt that has an agent finish salvaged work. Text from the log is always quoted or fenced.
import { dirname, join } from 'node:path'
import { json } from '../../output/text.js'
import { isCutKind } from '../../session/cut.js'
import { number, plural, safe } from '../../session/format.js'
import type { ListedFile } from './index.js'

function fenced(lines: readonly string[]): string {
  const text = lines.map((line) => line.split('\t').map(safe).join('\t')).join('\n')
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}\n${text}\n${fence}`
}

/** As a JSON string in a code span. */
const quoted = (text: string): string => `\`${json(text).replaceAll('`', '\\u0060')}\``

function whatHappened({ tool, path, cwd, cause, causeInferred, ranRepaired }: ListedFile): string {
  const target = path === null ? '' : ` for ${quoted(path)}`
  const where = cwd === null ? '' : ` The working directory was ${quoted(cwd)}.`
  const why = !isCutKind(cause)
    ? `its response never finished (${cause})`
    : cause === 'window-filled'
      ? 'the context window filled up'
      : `its response reached the output limit for one response${causeInferred ? '' : '. The context window was not the cause'}`
  const result = ranRepaired ? 'ran on only a part of its arguments' : 'did not take effect'
  const what = tool === null ? 'answer stopped short' : `call to ${quoted(tool)}${target} ${result}`
  return `An earlier ${what}, ${causeInferred ? 'probably ' : ''}because ${why}.${where}`
}

function taskGiven([first, ...later]: readonly string[]): string {
  if (first === undefined) return 'The log does not hold the task. If this work is not clear without it, ask.'
  const shown = (text: string): string => fenced(text.trim().split(/\r?\n/))
  return [
    `This was the task. Some of it may be done already; if it does not say enough, ask.\n\n${shown(first)}`,
    ...later.map((text) => `Then came this message:\n\n${shown(text)}`),
  ].join('\n\n')
}

const MOST_RELATED = 10

function relatedFiles({ related, form }: ListedFile, savedAt: string): string {
  const folder = dirname(dirname(savedAt))
  const shown = related.slice(-MOST_RELATED).map((file) => `- ${quoted(join(folder, file))}`)
  const rest = related.length > shown.length ? [`- and ${number(related.length - shown.length)} before those`] : []
  const lead =
    form === 'answer'
      ? 'It went on from these earlier parts, which were cut too:'
      : 'Other attempts are saved too. Take from them only what this one lacks, such as another edit:'
  return `${lead}\n\n${[...shown, ...rest].join('\n')}`
}

function instruction({ form, path, complete, wholeText }: ListedFile): string {
  if (form === 'answer') return 'Read it, and do not repeat it. Give the rest, from the exact point of the cut.'
  const target =
    path === null ? 'its target, which the call had not named yet: work that out from the task' : 'the target'
  if (form === 'file')
    return wholeText
      ? `The file is whole. Do not write it again: copy it with a shell command to ${target}.`
      : `Do not write that part again. Copy it to a scratch file with a shell command, and append the rest from the exact point of the cut. When the file is whole, check it and move it to ${target}.`
  if (complete) return 'The call is whole. Read it, and make it again if it is still needed.'
  if (form === 'command') return 'Never run it as it is: a cut command can do harm. Read it, then write a whole one.'
  return 'Do not apply it as it is. Read it, then do all of its work again, in several calls if it is large.'
}

/** `savedAt` is where the agent will find the text. */
export function resumePrompt(file: ListedFile, savedAt: string): string {
  const { stoppedAt, pieceChars, delivery } = file
  const unnamed = file.form === 'answer' ? 'text' : 'raw JSON arguments'
  const what = file.argument === null ? unnamed : `argument ${quoted(file.argument)}`
  const size = plural(file.chars, 'character')
  const others = Object.keys(file.otherArguments).some((key) => file.otherArguments[key] !== file.path)
  const paragraphs = [
    file.simulated && 'This comes from a simulated session: no model wrote the text.',
    whatHappened(file),
    taskGiven(file.task),
    `${file.wholeText ? `All of its ${what} (${size})` : `The start of its ${what} (${size})`} is saved in ${quoted(savedAt)}.`,
    file.abridged && 'The harness kept only a repaired or shortened copy, so read it before you build on it.',
    file.repetitive && 'The response fell into repeating itself. Keep only what came before that began.',
    stoppedAt &&
      `It stops at line ${number(stoppedAt.line)}, column ${number(stoppedAt.column)}. Its last lines:\n\n${fenced(stoppedAt.lastLines)}`,
    others && `Its other arguments:\n\n${fenced(json(file.otherArguments, 2).split('\n'))}`,
    file.shrunk && 'The target was written later, at under half this size. Compare the two before you replace it.',
    delivery === 'unknown' && 'A later call may have done this work already. Check that first.',
    file.related.length > 0 && relatedFiles(file, savedAt),
    instruction(file),
    file.form === 'file' && 'If the target has been written since, do not replace it unread: compare the two.',
    pieceChars !== null && `Put at most ${plural(pieceChars, 'character')} in the calls of one response.`,
  ]
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`
}
