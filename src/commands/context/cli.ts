import type { Command } from 'commander'
import { SESSION, example, harnessOption, integerFrom, lookIn, withOutput } from '../options.js'

const SUMMARY = 'what filled the window, and what layered compaction would have freed'
const NOTES = [
  "The parts are system, tools (their schemas), prompts, injected (by the harness), summaries, the model's reasoning, answers and calls, results, and unexplained: logged tokens that the text does not account for, such as an image. If a prompt is smaller than its messages suggest, the difference is taken from reasoning first, which many providers leave out.",
  'Both strategies start at 70% of the window. One-shot summarises the oldest 70% of the history. Layered stops at the first layer that reaches 50%: micro blanks old tool results, memory drops old reasoning and superseded context, and full summarises. A summary is taken to be the mean size of those in the log, or else a tenth of what it replaces, up to 8,192 tokens.',
]

export function contextCommand(cutoff: Command): void {
  withOutput(example(cutoff.command('context'), 'context 9b9ae011 --window 128000'))
    .summary(SUMMARY)
    .description([SUMMARY, ...NOTES].join('\n\n'))
    .argument('<session>', SESSION)
    .option('--window <tokens>', 'replay at this window (default: the logged one)', integerFrom(1))
    .addOption(lookIn())
    .addOption(harnessOption())
    .action(async (session, flags) => (await import('./run.js')).run(session, flags))
}
