import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Harness, Snippet, WantedLimits } from '../harness.js'

export const pi: Harness = {
  name: 'pi',
  homes() {
    const given = (name: string): string | undefined => process.env[name]?.trim().replace(/^~(?=$|[\\/])/, homedir)
    const agent = given('PI_CODING_AGENT_DIR') || join(homedir(), '.pi', 'agent')
    return [given('PI_CODING_AGENT_SESSION_DIR') || join(agent, 'sessions')]
  },
  homeVariable: 'PI_CODING_AGENT_DIR',
  relay: { program: 'pi', load: async () => (await import('./relay.js')).setUp },
  settings: {
    cap: "the model's maxTokens in models.json",
    window: "the model's contextWindow in models.json",
    idle: 'httpIdleTimeoutMs',
    effort: 'the thinking level',
  },
  logsCutText: true,
  logsChunkTimes: false,
  continuesByItself: false,
  lines: async () => (await import('./reader.js')).format,
  presets: { pi: async () => (await import('./preset.js')).preset },
  logName: /^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z_[\da-f-]{36}\.jsonl$/,
  setsCapByModel: true,
  snippet,
}

function snippet({ maxTokens, idleTimeoutMs, provider, model }: WantedLimits): Snippet | null {
  const idle = idleTimeoutMs === null ? '' : `"httpIdleTimeoutMs": ${idleTimeoutMs}`
  if (maxTokens === null) return idle ? { instructions: 'In ~/.pi/agent/settings.json.', text: idle } : null
  const providers = { [provider ?? 'PROVIDER']: { modelOverrides: { [model ?? 'MODEL']: { maxTokens } } } }
  return {
    instructions: `Merge this into ~/.pi/agent/models.json. If that file lists the model itself, set maxTokens in its entry.${idle && ` In settings.json beside it, set ${idle}.`}`,
    text: JSON.stringify({ providers }, null, 2),
  }
}
