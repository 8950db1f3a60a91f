// What a file's name says of whether it is a log.
import { basename } from 'node:path'

const LOG_LIKE = /\.(?:jsonl|ndjson|zstd?|txt|log|zip)$/i
const STRAY = /^[^.]+$|^[^.].*\.(?:json|bak|backup|old|orig|out|gz|\d+|jsonl\W.*)$/i
/** A harness's own companions to a log, and its drafts of one. */
const COMPANION = /\.(?:meta\.json|record|lock)$|\.tmp\b/
/** Folders of many files that are no sessions, though one may be a copy. */
const STORE = /(?:^|[\\/])(?:node_modules|\.git|attachments|file-history)[\\/]/
const SESSION_ID = /(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|^agent-.+)\.jsonl$/

/** Logs are often renamed to this. */
export const isLogLike = (path: string): boolean => LOG_LIKE.test(path)

/** Logs are sometimes renamed to this, so its first bytes are worth a look. `path` starts at the folder searched. */
export const isStrayLike = (path: string): boolean =>
  STRAY.test(basename(path)) && !COMPANION.test(basename(path)) && !STORE.test(path)

/** Several harnesses name a log after its session. */
export const isNamedAfterSession = (path: string): boolean => SESSION_ID.test(basename(path))

/** Where a subagent's log may have its label and its parent. */
export const metaFileOf = (log: string): string | null =>
  log.endsWith('.jsonl') ? log.replace(/jsonl$/, 'meta.json') : null

/** The folder of DSH's SQLite store, which is not read. */
export const UNREAD_STORE = '.segments'
