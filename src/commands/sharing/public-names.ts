// Which names tell nothing about a user. Every list is closed: a name is public only if each of its words is.
import { setOf } from './vocabulary.js'

/** Random ones only: the other versions of UUID hold a machine's address, or a hash of a name. */
const UUID = String.raw`[\da-f]{8}-[\da-f]{4}-[47][\da-f]{3}-[\da-f]{4}-[\da-f]{12}`
const SESSION_ID = new RegExp(String.raw`^(?:(?:session-)?${UUID}|a[\da-f]{16}|ses_[\da-f]{12}[A-Za-z\d]{14})$`)

/** Other forms can hold the name of the tool or of the session. */
const CALL_ID = /^(?:call_(?:\d\d_)?|toolu_)(?=.*\d)[A-Za-z\d]{24}$/

const VERSION = /^v?\d{1,4}(?:\.\d{1,4}){1,3}(?:-(?:alpha|beta|rc|preview|nightly|dev)(?:\.?\d{1,4})?)?$/

const FAMILIES = setOf(`
  amazon claude codestral codex deepseek devstral doubao ernie gemini gemma glm gpt granite grok hunyuan kimi llama
  magistral mimo minimax ministral mistral mixtral nemotron o phi qwen qwq smollm starcoder synthetic`)

const PROVIDERS = setOf(`
  account ai alibaba amazon anthropic api aws azure bedrock bytedance cerebras cn cohere copilot dashscope deepinfra
  deepseek fireworks gemini github google groq huggingface lmstudio local meta microsoft minimax minimaxai mistral
  mistralai modelscope moonshot moonshotai novita nvidia official ollama openai opencode openrouter org qwen responses
  siliconflow synthetic together unsloth vercel vertex vllm volcengine x xai xiaomi z zai zhipu zhipuai`)

const MODEL_WORDS = setOf(`
  a air apac awq b base bf chat code coder distill e eu exp fast flash fp free gguf global haiku high highspeed instruct
  int it k large latest lite low m max maverick medium micro mini mlx model models nano next non nova omni opus oss plus
  premier preview pro q r reasoner reasoning scout seed small sol sonnet spark speciale terminus thinking turbo ultra us v vl`)

/** A version, a size, or a date in one of its usual forms. */
const MODEL_NUMBER = /^(?:\d{1,3}|[01]\d[0-3]\d|2\d[01]\d|202\d(?:[01]\d[0-3]\d)?)$/

const CODE_WORDS = setOf(`
  abort aborted access again ai api args argument arguments auth authentication bad before billing body busy call
  cancelled client closed code conflict connect connection content context credential denied dispatch eai econnaborted
  econnrefused econnreset ehostunreach empty enetunreach enoent enotfound entity epipe err error etimedout exceeded
  exhausted failed failure fetch filter forbidden found function gateway headers http idle inactivity incomplete input
  insufficient internal invalid json key large length lifetime limit long malformed many max missing model network no not
  outcome output overflow overloaded parameter params parse permission pi policy prompt provider quota rate refusal
  request requests resource response safety server service socket started status stream syntax system timeout token
  tokens too tool transport truncated type unauthorized unavailable und unknown unprocessable unsupported usage window`)

const EXTENSIONS = setOf(`
  7z adoc asm astro avi bash bat bazel bib bin bmp bz2 bzl c cc cfg cjs clj cljs cmake cmd conf cpp cs csproj css csv cts
  cu cuh cxx dart db diff dll doc dockerfile docx dot ejs el elm env epub erb erl ex exe exs f90 fish fs gd gif glsl go
  gql gradle graphql groovy gz h hbs hcl hh hlsl hpp hs htm html ico ini ino ipynb j2 jar java jinja jl jpeg jpg js json
  json5 jsonc jsonl jsp jsx kt kts less lisp lock log lua m markdown md mdx mjs mk ml mli mm mod mov mp3 mp4 mts ndjson
  nim nix odt org parquet patch pdf pem php pl plist pm png po ppt pptx prisma properties proto ps1 psm1 pug py pyi pyx r
  rb rmd rs rst rtf s sass sbt scala scm scss sh sln so sol sql sqlite srt sv svelte svg swift tar tcl tex tf tfvars tgz
  tmpl toml tpl ts tsv tsx ttf twig txt typ v vb vhd vim vue wasm wav webp wgsl woff woff2 wxml wxss xaml xhtml xls xlsx
  xml xsd xsl xz yaml yml zig zip zsh zst`)

const LONGEST_NAME = 100

/** Its runs of letters and of digits, in lower case. None if it holds anything but these and what joins them. */
const wordsOf = (name: string): string[] =>
  (name.length <= LONGEST_NAME && /^[\w.:/@[\]-]+$/.test(name) && name.toLowerCase().match(/[a-z]+|\d+/g)) || []

const consistsOf = (name: string, isKnown: (word: string) => boolean): boolean => {
  const words = wordsOf(name)
  return words.length > 0 && words.every(isKnown)
}

export const isGeneratedSessionId = (id: string): boolean => SESSION_ID.test(id)

export const isGeneratedCallId = (id: string): boolean => CALL_ID.test(id)

export const isPublicVersion = (version: string): boolean => VERSION.test(version)

export const isPublicProvider = (name: string): boolean => consistsOf(name, (word) => PROVIDERS.has(word))

/** An account number can be written in groups, and no model's name holds this many digits. */
const MOST_DIGITS = 11

export const isPublicModel = (name: string): boolean =>
  wordsOf(name).some((word) => FAMILIES.has(word)) &&
  name.replace(/202\d-?[01]\d-?[0-3]\d|\D/g, '').length <= MOST_DIGITS &&
  consistsOf(
    name,
    (word) => FAMILIES.has(word) || PROVIDERS.has(word) || MODEL_WORDS.has(word) || MODEL_NUMBER.test(word),
  )

export const isPublicCode = (code: string): boolean =>
  code.replace(/\D/g, '').length <= 4 &&
  consistsOf(
    code.replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '_'),
    (word) => CODE_WORDS.has(word) || /^\d/.test(word),
  )

/** With its dot. Empty unless it is a kind of file, since a name can follow a dot too. */
export function realExtension(path: string): string {
  const extension = /(?<=[^\\/])\.[A-Za-z\d]{1,10}$/.exec(path.slice(-12))?.[0] ?? ''
  return EXTENSIONS.has(extension.slice(1).toLowerCase()) ? extension : ''
}
