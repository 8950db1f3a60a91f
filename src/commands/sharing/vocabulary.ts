// The harness's own words. These lists are closed, so keeping a word that is in one tells nothing about a project.
export const setOf = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/))

export const EVENT_TYPES = setOf(`
  session session/end-seed session/title session/title-llm-request turn/start turn/end step/start step/end
  user/message system/message developer/message agent/inbox/spliced agent/retry request/header request/context
  assistant/message assistant/attempt assistant/chunk text-chunks reasoning-chunks tool-call-chunks
  tool/call tool/result tool/code-dispatch tool/code-dispatch-start tool/ptc-dispatch tool/ptc-dispatch-start
  llm/retry llm/retry-started compaction/start compaction/summary compaction/end compaction/prune
  subagent/descriptor subagent/catalog goal/change hook/invoked hook/result todo/write command/run command/done
  permission/preset sandbox/mode approval/policy working-directory/change
  tool-workflow/run-start tool-workflow/run-end tool-workflow/agent-start tool-workflow/agent-end`)

/** Keys whose numbers are counts, times or positions. */
export const NUMBER_KEYS = setOf(`
  version createdAt seedLength delegationDepth seq seq0 time time0 dt turn step index start end startSeq endSeq
  removedCount sourceEventSeqs messageSeqs shadowedSeqs shadowedTokenCount maxTokens contextWindow temperature
  inputTokens outputTokens cacheReadTokens cacheWriteTokens reasoningTokens totalTokens status providerRetryAfterMs
  retry maxRetries delayMs durationMs exitCode childCreatedAt revision round roundsStarted maxGoalRounds updatedAt`)

/** Keys whose text is kept if it is one of `WORDS`. */
export const WORD_KEYS = setOf(`
  type kind role blockType surfaceOp op target form reason mode origin provider stopReason operation phase plugin
  reasoningEffort`)

export const KEYS: ReadonlySet<string> = new Set([
  ...NUMBER_KEYS,
  ...WORD_KEYS,
  ...setOf(`
    id cwd parentSession isSeeded agentPreset simulated data ignorable inherited inserted content text source message
    header config model stop adapterDefaults system tools name description parameters startsSeries systemPromptUpdate
    stream chunk block texts args argumentsDelta arguments usage replayState response failure code requestId
    interrupted callId toolCallId isError error rootCallId parentCallId subCallId retryId policyKey compactionId
    sourceCommandId summary shadowedRange rawOutput label agentProvider agentModel childId senderSessionId title
    goal goalId objective sections meta stopped`),
])

/** How a turn can end, and `open` for one that has not. */
export const ENDINGS = setOf('completed max-tokens error aborted blocked interrupted forked open')

export const WORDS: ReadonlySet<string> = new Set([
  ...ENDINGS,
  ...setOf(`
    chunk block-start block-end text reasoning tool-call tool-result image text-delta reasoning-delta tool-call-delta
    text-chunks reasoning-chunks tool-call-chunks usage finish stop tool-calls pi-ai deepseek-messages
    user assistant system developer tool model plugin goal subagent subagent-settled subagent-report agent-message team-message side coordinator system-prompt
    runtime-context agent-instructions fallback provider parent hook disposed legacy compact
    append replace next-turn next-step snapshot notice instructions relay initial resume change series
    normal always one-shot continuable external unknown spawn fork off low medium high max
    create edit pause complete block clear active paused`),
])

export const PATH_KEYS = setOf('file_path path notebook_path workdir directory')

export const ARGUMENT_KEYS: ReadonlySet<string> = new Set([
  ...PATH_KEYS,
  ...setOf(`
    content append old_string new_string replace_all command file_text old_str new_str new_source insert_line input
    code description prompt run_in_background is_background timeout timeoutMs pattern offset limit`),
])

export const EDITOR_COMMANDS = setOf('view create str_replace insert')

/** What the harness tells a parent about a child. */
export const NOTICE_PHRASES = [
  /subagent run hit its token limit(?: before finishing)?/g,
  /ran out of room(?: before it finished)?/g,
  /Background subagent|started (?:background )?subagent/g,
]

/** The parts of an error's message that the reader or a command looks for. Each diagnosis lists its own. */
export const ERROR_PHRASES = [/stream idle timeout after \d{1,9}ms/, /summarization truncated at the token cap/]
