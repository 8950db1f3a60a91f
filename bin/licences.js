// The licences and notices of the packages whose code is in a bundle.
import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs'

const PACKAGE = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/
const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'))
const textsAt = (path) =>
  statSync(path).isDirectory()
    ? readdirSync(path).flatMap((name) => textsAt(`${path}/${name}`))
    : [readFileSync(path, 'utf8')]

/**
 * A module may be a bundle itself, as Secretlint's preset is, and then its source map names what it holds.
 * Those packages are in `devDependencies` for their licences alone.
 */
function foldersOf(id) {
  const folder = PACKAGE.exec(id.replaceAll('\\', '/'))?.[0]
  if (!folder) return []
  const sources = existsSync(`${id}.map`) ? readJson(`${id}.map`).sources : []
  return [folder, ...sources.flatMap((source) => PACKAGE.exec(source)?.[1] ?? []).map((name) => `node_modules/${name}`)]
}

function noticeOf(folder) {
  const { name, version, license } = readJson(`${folder}/package.json`)
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice|copyright)/i.test(file))
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled`)
  return [`${name} ${version} (${license})`, ...files.flatMap((file) => textsAt(`${folder}/${file}`))].join('\n\n')
}

export const licencesOf = (moduleIds) => [...new Set(moduleIds.flatMap(foldersOf))].map(noticeOf).sort().join('\n\n')
