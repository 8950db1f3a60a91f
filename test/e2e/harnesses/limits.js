// What the relay cannot mend, and what a harness's own log cannot show. The tests hold both lists to the real results.

const ASKS_FOR_EVER =
  'The model never finishes, so the relay gives up and passes the cut on. The harness then asks again without bound, and the relay does not refuse a request that its provider would answer.'

/** By entrant, then by scenario. */
export const BEYOND_THE_RELAY = {
  'pi-1.11.0': { 'endless-cut': ASKS_FOR_EVER },
  'opencode-1.19.5': { 'endless-cut': ASKS_FOR_EVER },
  'claude-code-2.1.358': { 'endless-cut': ASKS_FOR_EVER },
}

export const NOTES = {
  'codex-0.177.4':
    'With `--model gpt-6.2-sol` it writes by script. The relay cannot help in `masked-cut` then: Codex states no cap, and a script has no end mark.',
  'claude-code-2.1.358':
    'It recovers from a cut call only if the server leaves its block open, as in `open-block`. In `cut-text` it goes on, but `-p` prints only the last part.',
}

const noUsage = { differs: ['tokens'], why: 'It logs an error, with no usage.' }
const ranClosed = {
  differs: ['work'],
  why: 'The closed call ran, and looks whole: the cut is found, the half file is not.',
}

/** Where the census of a direct drill's log `differs` from the drill: in the `cuts`, their `kind`, the `work` or the `tokens`. */
export const BEYOND_THE_LOG = {
  'dsh-0.2.1': {
    'masked-cut': noUsage,
    'open-block': { differs: ['kind', 'tokens'], why: 'It logs the error of a masked cut, with no usage.' },
  },
  'qwen-code-0.24.4': {
    'masked-cut': { differs: ['kind'], why: 'It logs a masked cut as it does a reported one.' },
    'cut-command': {
      differs: ['cuts', 'work', 'tokens'],
      why: 'It logs the repaired command as a whole one, and no finish or cap.',
    },
    'cut-reasoning': { differs: ['cuts'], why: 'It logs no finish or cap, so this is found as an empty response.' },
    'endless-cut': { differs: ['cuts', 'tokens'], why: 'It does not log the response at which it stops.' },
  },
  'opencode-1.19.5': { 'closed-cut': ranClosed },
  'codex-0.177.4': { 'open-block': { differs: ['work'], why: 'It logs the cut, but no item that has no end.' } },
  'claude-code-2.1.358': {
    'open-block': { differs: ['tokens'], why: 'It logs no usage for a response whose only block has no end.' },
    'closed-cut': ranClosed,
  },
}
