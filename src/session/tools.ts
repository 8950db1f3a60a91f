// What each known tool does to the workspace.
import { streamedText, type Arguments } from './arguments.js'
import { asString, type JsonObject } from './json.js'
import { patchChanges, type FileChange } from './patch.js'

export type { FileChange }

/**
 * `note` only reads, searches or keeps notes, so it is no deliverable. `delegate` hands work to another session,
 * whose own log shows what it wrote. `program` is code mode. A tool that is not listed is `unknown`.
 */
export type ToolKind = 'write' | 'edit' | 'command' | 'program' | 'delegate' | 'note' | 'unknown'

export interface Tool {
  kind: ToolKind
  pathKey?: string
  /** The argument that holds the bulk of the call. */
  payloadKey?: string
  /** The text that an edit takes out. */
  removedKey?: string
  /** For a tool whose main text names the files, as a patch does, or that has no one main text. */
  changesIn?: (payload: string, args: Arguments) => FileChange[]
}

/** A harness's tools by name. One whose arguments choose what it does is a function of them. */
export type ToolTable = ReadonlyMap<string, Tool | ((args: Arguments) => Tool)>

export const named = (names: string, tool: Tool): [string, Tool][] => names.split(/\s+/).map((name) => [name, tool])

/** In each list, DSH's names come first, then qwen-code's, then Claude Code's. */
export const USUAL_TOOLS: ToolTable = new Map<string, Tool | typeof editorTool>([
  ...named(
    `read read_image grep glob ls lsp web_search web_fetch skill todo_write todo_read get_goal create_goal
    update_goal job_list job_output list_agents working_directory ask_user_question exit_plan_mode
    read_file read_many_files list_directory grep_search search_file_content save_memory tool_search enter_plan_mode
    task_create task_update task_list task_get cron_list
    Read NotebookRead Grep Glob LS LSP WebSearch WebFetch Skill TodoWrite TodoRead ToolSearch AskUserQuestion
    EnterPlanMode ExitPlanMode BashOutput TaskOutput TaskCreate TaskUpdate TaskList TaskGet CronList`,
    { kind: 'note', pathKey: 'file_path' },
  ),
  ...named('subagent subagent_fork send_message interrupt_agent workflow ralph agent task Agent Task SendMessage', {
    kind: 'delegate',
    payloadKey: 'prompt',
  }),
  ...named('write write_file Write', { kind: 'write', pathKey: 'file_path', payloadKey: 'content' }),
  ...named('edit replace Edit', {
    kind: 'edit',
    pathKey: 'file_path',
    payloadKey: 'new_string',
    removedKey: 'old_string',
  }),
  ...named('notebook_edit NotebookEdit', { kind: 'edit', pathKey: 'notebook_path', payloadKey: 'new_source' }),
  ...named('bash pwsh run_shell_command Bash PowerShell', { kind: 'command', payloadKey: 'command' }),
  ['MultiEdit', { kind: 'edit', pathKey: 'file_path' }],
  ['apply_patch', { kind: 'edit', payloadKey: 'input', changesIn: unsizedChanges }],
  ['str_replace_editor', editorTool],
  ['run_code', { kind: 'program', payloadKey: 'code' }],
])

/** What a call sets out to do, as far as its arguments streamed. */
export interface Action {
  kind: ToolKind
  /** As spelled; null unless it streamed whole. */
  path: string | null
  payloadKey: string | null
  payload: string | null
  changes: FileChange[]
}

/** By its name alone, which is all that most calls need. */
export function kindOfTool(name: string, tools: ToolTable): ToolKind {
  const tool = tools.get(name)
  return typeof tool === 'object' ? tool.kind : 'unknown'
}

/** The action of a call whose arguments are whole. */
export const actionWith = (name: string, values: JsonObject, tools: ToolTable = USUAL_TOOLS): Action =>
  actionOf(name, { state: 'complete', values, open: null }, tools)

export function toolOf(name: string, args: Arguments, tools: ToolTable): Tool {
  const entry = tools.get(name) ?? { kind: 'unknown' }
  return typeof entry === 'function' ? entry(args) : entry
}

export function actionOf(name: string, args: Arguments, tools: ToolTable = USUAL_TOOLS): Action {
  const tool = toolOf(name, args, tools)
  const payloadKey = tool.payloadKey ?? (tool.kind === 'unknown' ? args.open?.key : null) ?? null
  const payload = payloadKey === null ? null : streamedText(args, payloadKey)
  if (tool.changesIn) {
    const changes = tool.changesIn(payload ?? '', args)
    return { kind: tool.kind, path: changes.at(-1)?.path ?? null, payloadKey, payload, changes }
  }
  const path = tool.pathKey ? asString(args.values[tool.pathKey]) : guessedPath(tool, args)
  const changesFile = path !== null && (tool.kind === 'write' || tool.kind === 'edit')
  const changes = changesFile ? [fileChange(tool, path, payload, args)] : []
  return { kind: tool.kind, path, payloadKey, payload, changes }
}

const guessedPath = (tool: Tool, { values }: Arguments): string | null =>
  tool.kind === 'unknown' ? (asString(values.file_path) ?? asString(values.path)) : null

function fileChange(tool: Tool, path: string, payload: string | null, { values }: Arguments): FileChange {
  if (tool.kind === 'write' && values.append !== true) return { kind: 'write', path, chars: payload?.length ?? null }
  const removed = (tool.removedKey && asString(values[tool.removedKey])) || ''
  const isEverywhere = (values.replace_all ?? values.replaceAll) === true
  return { kind: 'edit', path, chars: isEverywhere ? null : (payload ?? '').length - removed.length }
}

function editorTool(args: Arguments): Tool {
  const { command } = args.values
  if (command === 'view') return { kind: 'note', pathKey: 'path' }
  return command === 'create' || streamedText(args, 'file_text') !== null
    ? { kind: 'write', pathKey: 'path', payloadKey: 'file_text' }
    : { kind: 'edit', pathKey: 'path', payloadKey: 'new_str', removedKey: 'old_str' }
}

/** An extract of a DSH log keeps a patch's operations but not the marks on its lines, and must be judged alike. */
function unsizedChanges(patch: string): FileChange[] {
  return patchChanges(patch).map((change) => ({ ...change, chars: null }))
}
