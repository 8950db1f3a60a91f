// From each command's result, the totals that the generator also counted.
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0)

function ofCensus({ totals }) {
  return { sessions: totals.sessions, cuts: totals.maxTokens, outputTokens: totals.outputTokens }
}

export const TOTALS = {
  census: ofCensus,
  check: ofCensus,
  evidence: ofCensus,
  extract: (result) => ofCensus(result.census ?? result.original.census),
  steps: ({ sessions }) => ({
    outputTokens: sum(sessions, ({ steps }) => sum(steps, (step) => step.outputTokens ?? 0)),
  }),
  replay: ({ sessions, recorded }) => ({ sessions, cuts: sum(recorded, ({ subject }) => subject === 'cut') }),
  salvage: ({ files }) => ({ cuts: files.length }),
  tune: ({ models }) => ({ cuts: sum(models, ({ cuts }) => cuts) }),
  compare: ({ pairs: [{ b }] }) => ({ sessions: b.sessions, outputTokens: b.costPerFile.count }),
  inspect: ({ attempts }) => ({ cuts: sum(attempts, ({ finish }) => finish === 'max-tokens') }),
  context: ({ requests }) => ({ cuts: sum(requests, ({ finding }) => finding === 'output-cap') }),
}
