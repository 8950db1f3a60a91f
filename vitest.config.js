import { defineConfig } from 'vitest/config'

export default defineConfig({
  define: { BUILD: '"unbuilt"' },
  test: {
    include: ['test/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    testTimeout: 120_000,
    maxWorkers: '100%',
  },
})
