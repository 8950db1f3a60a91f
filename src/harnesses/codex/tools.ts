import { streamedText, type Arguments } from '../../session/arguments.js'
import { patchChanges } from '../../session/patch.js'
import { named, type Tool, type ToolTable } from '../../session/tools.js'
import { patchTool } from '../transcript/patch-calls.js'
import { scriptChanges } from './script.js'

/** A whole script is known by the runs that it made. A cut one made none, so it is known by its patches. */
function scriptTool(args: Arguments): Tool {
  const script = streamedText(args, 'code')
  if (script === null) return patchTool(args)
  return args.state !== 'complete' && scriptChanges(script).length > 0
    ? { kind: 'edit', payloadKey: 'code', changesIn: scriptChanges }
    : { kind: 'program', payloadKey: 'code' }
}

/** Codex applies a patch itself when a command is only that. */
const commandTool =
  (payloadKey: string) =>
  (args: Arguments): Tool =>
    /^\s*apply_?patch\s/.test(streamedText(args, payloadKey) ?? '')
      ? { kind: 'edit', payloadKey, changesIn: patchChanges }
      : { kind: 'command', payloadKey }

export const TOOLS: ToolTable = new Map<string, Tool | typeof scriptTool>([
  ...named(
    `update_plan view_image web_search tool_search read_file list_dir grep_files wait list_agents get_goal create_goal
    update_goal request_user_input request_user_input_async list_mcp_resources list_mcp_resource_templates read_mcp_resource`,
    { kind: 'note', pathKey: 'path' },
  ),
  ...named('spawn_agent send_input send_message followup_task', { kind: 'delegate', payloadKey: 'message' }),
  ...named('wait_agent resume_agent close_agent interrupt_agent', { kind: 'delegate' }),
  ['apply_patch', patchTool],
  ['exec', scriptTool],
  ['exec_command', commandTool('cmd')],
  ['shell', commandTool('command')],
  ['shell_command', commandTool('command')],
  ['write_stdin', { kind: 'command', payloadKey: 'chars' }],
])
