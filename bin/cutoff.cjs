#!/usr/bin/env node
// The thread pool's size is fixed when it is first used.
// Logs are decoded there, and more decoders than cores only take turns away from the thread that reads their output.
process.env.UV_THREADPOOL_SIZE ??= String(Math.min(4, require('node:os').availableParallelism()))

// The decoder asks for a diagnostic report to tell the C library, and would wait for its network section.
process.report.excludeNetwork = true

void require('../dist/cli.cjs').main(process.argv)
