#!/usr/bin/env node
// CommonJS, because loading an ES module starts the thread pool, whose size is fixed from then on.
// Logs are decoded there, and more decoders than cores only take turns away from the thread that reads their output.
process.env.UV_THREADPOOL_SIZE ??= String(Math.min(4, require('node:os').availableParallelism()))

import('../dist/cli/main.js').then(({ main }) => main(process.argv))
