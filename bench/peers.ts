// Finds the peers, or installs them in the benchmark's cache. Neither is a dependency of the product.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'

const TOKSCALE = '@tokscale/cli-linux-x64-gnu'

function installed(program: string, variable: string, installer: string, args: readonly string[]): string {
  const given = process.env[variable]
  if (given) return given
  try {
    if (!existsSync(program))
      execFileSync(installer, args, { stdio: ['ignore', 'ignore', 'inherit'], timeout: 600_000 })
    return program
  } catch (cause) {
    throw new Error(`Could not install a peer with ${installer}. Install it yourself and set ${variable} to it.`, {
      cause,
    })
  }
}

export function duckdb(cache: string): string {
  const prefix = join(cache, 'duckdb')
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', 'duckdb-cli=1.5.1']
  return installed(join(prefix, 'bin', 'duckdb'), 'DUCKDB', 'micromamba', args)
}

export function tokscale(cache: string): string {
  const prefix = join(cache, 'tokscale')
  mkdirSync(prefix, { recursive: true })
  const args = ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', `${TOKSCALE}@4.17.0`]
  return installed(join(prefix, 'node_modules', TOKSCALE, 'bin', 'tokscale'), 'TOKSCALE', 'npm', args)
}
