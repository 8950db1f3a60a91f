// The harnesses of the scoreboard: each version, and how the drill is told to run it.
import { install } from './install.js'

/** `agent` is how its User-Agent header begins. */
const entrant = (id, title, preset, agent, installs = id) => ({
  id,
  title,
  flags: ['--harness', preset],
  agent,
  installs,
})

const DSH = { '0.1.0-rc.8': '0.1.0-rc.8', '0.1.5': '0.1.5-rc.1', '0.2.1': '0.2.1-rc.2' }

export const ENTRANTS = [
  ...Object.entries(DSH).flatMap(([version, release]) => {
    const [id, title, agent] = [`dsh-${version}`, `DSH ${version}`, `deepseek-harness/${release} `]
    return [entrant(id, title, 'dsh', agent), entrant(`${id}-pi-ai`, `${title} on pi-ai`, 'dsh-pi-ai', agent, id)]
  }),
  entrant('qwen-code-0.24.4', 'qwen-code 0.24.4', 'qwen-code', 'QwenCode/0.24.4 '),
  entrant('pi-1.11.0', 'pi 1.11.0', 'pi', 'pi/1.11.0 '),
  entrant('opencode-1.19.5', 'opencode 1.19.5', 'opencode', 'opencode/1.19.5 '),
  entrant('codex-0.177.4', 'Codex 0.177.4', 'codex', 'codex_exec/0.177.4 '),
  entrant('claude-code-2.1.358', 'Claude Code 2.1.358', 'claude-code', 'claude-cli/2.1.358 '),
]

export const pathOf = ({ installs }) => install(installs).PATH
