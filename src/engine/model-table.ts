// What is believed of each model's limits. The figures are qwen-code 0.24.4's, not the vendors' guarantees.

/** Plain data, so that more rows can come from a settings file. */
export interface ModelRow {
  /** A regular expression, matched from the start of the normalised id. */
  id: string
  /** Null for a model whose window is known and whose output limit is not. */
  outputLimit: number | null
  contextWindow: number
  /** Its default request, where that may pass the usual ceiling. */
  ceiling?: number
}

const row = (id: string, outputLimit: number | null, contextWindow: number): ModelRow => ({
  id,
  outputLimit,
  contextWindow,
})

/** The first row that matches wins. */
export const MODEL_TABLE: readonly ModelRow[] = [
  row('gemini-3', 65_536, 1_000_000),
  row('gemini-', 8192, 1_000_000),
  row('gpt-5', 131_072, 272_000),
  row('gpt-', 16_384, 131_072),
  row('o\\d', 131_072, 200_000),
  { ...row('claude-opus-(4-[678]|5)', 128_000, 1_000_000), ceiling: 128_000 },
  row('claude-', 65_536, 200_000),
  row('qwen3\\.\\d|coder-model$', 65_536, 1_000_000),
  row('qwen3-coder-(plus|flash)|qwen-(plus|flash)-latest$', 32_768, 1_000_000),
  row('qwen', 32_768, 262_144),
  row('deepseek-(v4|flash)', 384_000, 1_000_000),
  row('deepseek-(reasoner|r1)', 65_536, 131_072),
  row('deepseek-chat', 8192, 131_072),
  row('deepseek', null, 131_072),
  row('glm-5(\\.[01])?(-|$)', 131_072, 202_752),
  row('glm-5\\.\\d+(-|$)', 131_072, 1_000_000),
  row('glm-([5-9]|\\d\\d)', null, 1_000_000),
  row('glm-4\\.7', 16_384, 202_752),
  row('glm-', null, 202_752),
  row('minimax-m3', null, 1_000_000),
  row('minimax-m2\\.5', 65_536, 196_608),
  row('minimax-', null, 200_000),
  row('kimi-k3', 131_072, 1_000_000),
  row('kimi-k2\\.5', 32_768, 262_144),
  row('kimi-', null, 262_144),
  row('seed-oss', null, 524_288),
]

const ROUTING_TAG = /:(?:free|beta|extended|thinking|online|nitro|floor|latest|(?:\d+x)?\d+(?:\.\d+)?b(?:-[\w.-]+)?)$/
const SUFFIX_IS_NAME = /^(?:qwen-(?:plus|flash|vl-max)-latest$|kimi-k2-\d{4}$|deepseek-v4)/
const RELEASE_SUFFIX = /-(?:\d{4,}|\d+x\d+b|v\d+(?:\.\d+)*|latest|exp)$|(?<=-.*)-\d+(?:\.\d+)+$/
const QUANTISATION = /-(?:\d?bit|int[48]|bf16|fp16|q[45]|quantized)$/

const after = (text: string, mark: string): string => text.slice(text.lastIndexOf(mark) + 1)

/** Strips what gateways and releases add to a model's name: `Qwen/Qwen3-Coder:free` is `qwen3-coder`. */
export function normaliseModelId(id: string): string {
  const bare = after(after(after(id.toLowerCase().trim(), '/'), '|').replace(ROUTING_TAG, ''), ':')
    .replace(/\s+/g, '-')
    .replace(/^(claude-[a-z]+-\d+(?:-\d+)?)\.(\d+)(?:\.\d+)*/, '$1-$2')
    .replaceAll('-preview', '')
  return (SUFFIX_IS_NAME.test(bare) ? bare : bare.replace(RELEASE_SUFFIX, '')).replace(QUANTISATION, '')
}

/** `ownRows` are tried before the built-in ones. */
export function modelRowOf(model: string, ownRows: readonly ModelRow[] = []): ModelRow | undefined {
  const id = normaliseModelId(model)
  return [...ownRows, ...MODEL_TABLE].find((candidate) => new RegExp(`^(?:${candidate.id})`).test(id))
}
