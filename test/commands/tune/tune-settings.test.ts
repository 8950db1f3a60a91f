import { describe, expect, test, vi } from 'vitest'
import { settingsOf, tune } from '../../../src/index.js'
import { cli } from '../../support/helpers.js'
import {
  ANSWER,
  FRESH,
  HOME_PATCH,
  PATCH,
  cutAt,
  deepseek,
  entry,
  homeOf,
  log,
  manifest,
  stallAt,
} from '../../support/tune-homes.js'

const LOW = deepseek({ maxTokens: 2048 })
const YAML = 'settings.yaml'
const SECTION = 'llm-deepseek:\n  maxTokens: 2048\n'
const WEB_PATCH = 'profiles/web/cordis.patch.yml'
const WEB = { 'profiles/web/package.json': manifest('@deepseek-ai/dsh-base', '@deepseek-ai/dsh-web-app') }
const OLD = { version: 3 }

const editsOf = ({ changes }) => changes.flatMap(({ edits }) => edits.map(({ key, to }) => `${key}=${to}`))
const reasonsOf = ({ changes }) => changes.map(({ status, reason }) => reason ?? status)
const wordsOf = (home) => cli(['tune', home.folder]).stdout.replace(/\s+/g, ' ')

/** Applies twice, and gives the first result. */
async function applied(home, options) {
  const [first, second] = [await home.apply(options), await home.apply(options)]
  expect(second.files).toEqual([])
  expect(new Set(reasonsOf(second))).toEqual(new Set(['in-place']))
  return first
}

describe('the file that wins', () => {
  test.each([
    ["the profile's patch", { [PATCH]: LOW }, {}, PATCH],
    ["the home's patch, over the profile's", { [PATCH]: LOW, [HOME_PATCH]: LOW }, {}, HOME_PATCH],
    ["the profile's, if the home's has no config", { [PATCH]: LOW, [HOME_PATCH]: '- id: llm-deepseek\n' }, {}, PATCH],
    ['settings.yaml in 0.1, over both', { [PATCH]: LOW, [HOME_PATCH]: LOW, [YAML]: SECTION }, OLD, YAML],
    ['a patch, if settings.yaml has only other keys', { [PATCH]: LOW, [YAML]: 'llm-deepseek: {a: 1}' }, OLD, PATCH],
    ['a settings.yaml that 0.2 has yet to import', { [PATCH]: LOW, [YAML]: SECTION }, {}, YAML],
    ["the home's patch, which stops that import", { [HOME_PATCH]: LOW, [YAML]: SECTION }, {}, HOME_PATCH],
    ['never settings.yaml.imported', { [PATCH]: LOW, [`${YAML}.imported`]: SECTION }, {}, PATCH],
    ['nor one that is off', { [PATCH]: `${LOW}- {id: settings, disabled: true}`, [YAML]: SECTION }, OLD, PATCH],
  ])('%s', async (_, files, options, winner) => {
    const home = homeOf(files, log(options))
    await applied(home)
    expect(home.changed()).toEqual([winner])
    expect(home.read(winner)).toBe(files[winner].replace('2048', '4096'))
  })

  test('settings.yaml is followed to where a patch moves it', async () => {
    const other = homeOf({ [YAML]: SECTION })
    const home = homeOf({ [PATCH]: LOW + entry('settings', { path: other.path(YAML) }) }, log(OLD))
    await applied(home)
    expect([home.changed(), other.changed()]).toEqual([[], [YAML]])
  })

  test('of two rows for one entry, the last', async () => {
    const home = homeOf({ [PATCH]: LOW + LOW })
    await applied(home)
    expect(home.read()).toBe(LOW + deepseek({ maxTokens: 4096 }))
  })

  test('a key that no file sets joins the config that wins, and an entry takes the place of []', async () => {
    const cut = log({ cap: 256_000 })
    const home = homeOf({ [PATCH]: LOW, [HOME_PATCH]: deepseek({}) }, cut)
    await applied(home)
    expect(home.config('llm-deepseek', HOME_PATCH)).toEqual({ baseURL: 'http://localhost:1', maxTokens: 384_000 })
    const fresh = homeOf({ [PATCH]: FRESH }, cut)
    await applied(fresh)
    expect(fresh.read()).toBe('# A comment.\n- id: llm-deepseek\n  config:\n    maxTokens: 384000\n')
  })
})

describe('the key that wins', () => {
  const own = { baseURL: 'http://localhost:1', api: 'openai-completions' }
  const piAi = (provider) => entry('llm-pi-ai', { providers: { gateway: provider } })
  const coder = { provider: 'gateway', model: 'coder' }
  const unlogged = { ...coder, cap: null, responses: [cutAt(2048)] }
  const account = { provider: 'deepseek-account' }
  const stalled = { responses: [stallAt(2000)] }
  const signedIn = (config) => LOW + entry('llm-deepseek-account', { baseURL: own.baseURL, ...config })

  test.each([
    [
      'llm-deepseek.models[deepseek-flash].maxTokens=4096',
      deepseek({ maxTokens: 2048, models: [{ id: 'deepseek-flash', maxTokens: 2048 }] }),
      {},
    ],
    ['llm-deepseek-account.maxTokens=4096', signedIn({ maxTokens: 2048 }), account],
    [
      'llm-deepseek-account.modelOverrides.deepseek-flash.maxTokens=4096',
      signedIn({ modelOverrides: { 'deepseek-flash': { maxTokens: 2048 } } }),
      account,
    ],
    [
      'llm-deepseek-account.streamIdleTimeoutMs=60000',
      signedIn({ streamIdleTimeoutMs: 2000 }),
      { ...account, ...stalled },
    ],
    [
      'llm-pi-ai.providers.gateway.models[coder].maxTokens=4096',
      piAi({
        ...own,
        models: [
          { id: 'other', maxTokens: 2048 },
          { id: 'coder', maxTokens: 2048 },
        ],
      }),
      coder,
    ],
    [
      'llm-pi-ai.providers.gateway.models[coder].maxTokens=4096',
      piAi({ ...own, defaultMaxTokens: 2048, models: [{ id: 'coder' }] }),
      unlogged,
    ],
    ['llm-pi-ai.providers.gateway.modelOverrides.coder.maxTokens=4096', piAi({ baseURL: own.baseURL }), unlogged],
    [
      'llm-pi-ai.providers.gateway.streamIdleTimeoutMs=60000',
      piAi({ streamIdleTimeoutMs: 2000 }),
      { ...coder, ...stalled },
    ],
  ])('%s', async (edit, patch, options) => {
    expect(editsOf(await applied(homeOf({ [PATCH]: patch }, log(options))))).toEqual([edit])
  })

  test("a list in settings.yaml hides the patch's, and is not begun there", async () => {
    const listed = { [PATCH]: deepseek({ maxTokens: 2048, models: [{ id: 'deepseek-flash', maxTokens: 99 }] }) }
    const hidden = homeOf({ ...listed, [YAML]: 'llm-deepseek:\n  models:\n    - id: deepseek-flash\n' }, log(OLD))
    expect(editsOf(await applied(hidden))).toEqual(['llm-deepseek.maxTokens=4096'])
    const files = { [PATCH]: piAi({ ...own, defaultMaxTokens: 2048, models: [{ id: 'coder' }] }) }
    const home = homeOf({ ...files, [YAML]: 'llm-pi-ai: {providers: {gateway: {a: 1}}}' }, log({ ...unlogged, ...OLD }))
    await applied(home)
    expect(home.changed()).toEqual([PATCH])
  })

  test.each([
    ['catalog', piAi({})],
    ['server', piAi({ ...own, models: [{ id: 'coder' }] })],
    ['unmatched', piAi({ ...own, models: [{ id: 'other' }] })],
    ['unmatched', FRESH],
  ])('a cap that pi-ai did not log is left alone: %s', async (reason, patch) => {
    const home = homeOf({ [PATCH]: patch }, log(unlogged))
    expect([reasonsOf(await home.apply()), home.changed()]).toEqual([[reason], []])
  })

  test('a timeout that the error does not name is matched by its silence, which runs a little longer', async () => {
    const unnamed = { finish: { code: 'TIMEOUT', message: 'stream idle timeout' }, silenceMs: 2400 }
    const homeAt = (ms, stall) =>
      homeOf({ [PATCH]: deepseek({ streamIdleTimeoutMs: ms }) }, log({ responses: [stall] }))
    expect(editsOf(await applied(homeAt(2000, unnamed)))).toEqual(['llm-deepseek.streamIdleTimeoutMs=60000'])
    expect(reasonsOf(await homeAt(3000, unnamed).apply())).toEqual(['unmatched'])
    expect(reasonsOf(await homeAt(2000, stallAt(2400)).apply())).toEqual(['unmatched'])
  })

  test('a cap and a timeout go into one new entry', async () => {
    const responses = [cutAt(256_000), { ...ANSWER, pauseMs: 200_000 }]
    const home = homeOf({ [PATCH]: FRESH }, log({ cap: 256_000, responses }))
    await applied(home)
    expect(home.config('llm-deepseek')).toEqual({ maxTokens: 384_000, streamIdleTimeoutMs: 600_000 })
  })

  test('a timeout that only the settings show is left alone when it will do', async () => {
    const paused = log({ responses: [{ ...ANSWER, pauseMs: 200_000 }] })
    const home = homeOf({ [PATCH]: deepseek({ streamIdleTimeoutMs: 900_000 }) }, paused)
    expect([reasonsOf(await home.apply()), home.changed()]).toEqual([['in-place'], []])
  })

  test('a cap that crowds the window is lowered, unless another model needs it', async () => {
    const late = { ...ANSWER, usage: { outputTokens: 900, promptTokens: 800_000 } }
    const crowded = log({ cap: 256_000, responses: Array(100).fill(late) })
    expect(editsOf(await applied(homeOf({ [PATCH]: FRESH }, crowded)))).toEqual(['llm-deepseek.maxTokens=32000'])
    const other = log({ cap: 256_000, model: 'deepseek-v4-pro', responses: [ANSWER] })
    expect(reasonsOf(await homeOf({ [PATCH]: FRESH }, crowded, other).apply())).toEqual(['shared'])
  })

  test('a shared cap goes no higher than another model can bear, unless the cut one can have its own', async () => {
    const logs = (cap) => [log({ cap }), log({ cap, model: 'deepseek-chat', responses: [ANSWER] })]
    const resultAt = (cap, more) => homeOf({ [PATCH]: deepseek({ maxTokens: cap, ...more }) }, ...logs(cap)).apply()
    expect(editsOf(await resultAt(6000))).toEqual(['llm-deepseek.maxTokens=8192'])
    expect(reasonsOf(await resultAt(8192))).toEqual(['shared'])
    expect(editsOf(await resultAt(8192, { models: [{ id: 'deepseek-flash' }] }))).toEqual([
      'llm-deepseek.models[deepseek-flash].maxTokens=16384',
    ])
  })
})

describe('where the winner cannot be told', () => {
  const extra = { 'profiles/headless/package.json': manifest('extra') }
  const bundle = 'profiles/headless/node_modules/extra'

  test.each([
    ['profiles', { [PATCH]: LOW, [WEB_PATCH]: deepseek({ maxTokens: 8192 }) }, 'headless 2,048; web 8,192'],
    ['unmatched', { [PATCH]: deepseek({ maxTokens: 8192 }) }, 'The logs show 2,048, which matches no file'],
    ['unmatched', { [PATCH]: FRESH, [`${YAML}.imported`]: SECTION }, 'the default of 256,000'],
    ['unreadable', { [PATCH]: `${FRESH}${LOW}` }, 'cordis.patch.yml:3: not valid YAML'],
    ['unreadable', { [PATCH]: LOW, [WEB_PATCH]: '- *nowhere' }, 'not valid YAML (bad alias)'],
    ['unreadable', { [PATCH]: SECTION }, 'not a list of entries'],
    ['unreadable', { [PATCH]: Buffer.from(`\uFEFF${LOW}`, 'utf16le') }, 'save it as UTF-8'],
    ['unreadable', { [PATCH]: LOW + '#'.repeat(2 ** 20) }, 'larger than 1 MiB'],
    ['uneditable', { [PATCH]: '- {id: llm-deepseek, config: {maxTokens: !!js "2 ** 11"}}' }, 'an expression'],
    ['uneditable', { [PATCH]: '- {id: llm-deepseek, config: !!js "settings()"}' }, 'an expression'],
    ['uneditable', { [PATCH]: '- {id: llm-deepseek, config: {maxTokens: &a 2048, b: *a}}' }, 'an anchor'],
    ['uneditable', { [PATCH]: `${LOW}  name: '@deepseek-ai/dsh-llm-deepseek'\n` }, 'may pass over it'],
    [
      'uneditable',
      { ...extra, [`${bundle}/package.json`]: '{"dsh":{"bundle":{"patch":"a.yml"}}}', [`${bundle}/a.yml`]: LOW },
      'would erase what extra sets',
    ],
  ])('%s (%#) is said, and nothing changes', async (reason, files, words) => {
    const home = homeOf(files)
    const { changes, files: touched } = await home.apply()
    expect(changes).toMatchObject([{ status: 'undecided', reason, message: expect.stringContaining(words) }])
    expect([touched, home.changed()]).toEqual([[], []])
  })

  test('the minimal SDK profile keeps what its bundle sets', async () => {
    const files = { 'profiles/sdk/package.json': manifest('@deepseek-ai/dsh-sdk-minimal'), [YAML]: SECTION }
    expect(reasonsOf(await homeOf(files, log({ cap: 256_000 })).apply())).toEqual(['uneditable'])
  })

  test('--profile settles a disagreement, and must name one that exists', async () => {
    const home = homeOf({ [PATCH]: LOW, [WEB_PATCH]: deepseek({ maxTokens: 8192 }) })
    await expect(home.apply({ profile: 'tui' })).rejects.toThrow('no profile "tui"; it has headless, web')
    await applied(home, { profile: 'headless' })
    expect(home.changed()).toEqual([PATCH])
  })

  test('profiles that agree all change, and one that could not have sent the cap does not', async () => {
    const home = homeOf({ [PATCH]: LOW, [WEB_PATCH]: LOW, 'profiles/acp/cordis.patch.yml': FRESH })
    await applied(home)
    expect(home.changed()).toEqual([PATCH, WEB_PATCH])
  })

  test('a change that a later log still does not show is not called done', async () => {
    const later = log({ createdAt: Date.now() + 60_000 })
    const home = homeOf({ [PATCH]: LOW }, later)
    await home.apply()
    expect(reasonsOf(await home.apply())).toEqual(['unmatched'])
  })

  test('two homes are weighed and changed apart', async () => {
    const homes = [homeOf({ [PATCH]: LOW }), homeOf({ [PATCH]: deepseek({ maxTokens: 8192 }) }, log({ cap: 8192 }))]
    const tuning = await tune(homes.map(({ folder }) => folder))
    expect(editsOf(tuning).sort()).toEqual(['llm-deepseek.maxTokens=16384', 'llm-deepseek.maxTokens=4096'])
  })
})

describe("DSH's default", () => {
  const plain = { [PATCH]: entry('llm-deepseek', { maxTokens: 2048 }) }

  test("is the advice on DeepSeek's own API, and only named for another server", async () => {
    vi.stubEnv('DEEPSEEK_BASE_URL', '')
    expect(editsOf(await applied(homeOf(plain)))).toEqual(['llm-deepseek.maxTokens=256000'])
    vi.stubEnv('DEEPSEEK_BASE_URL', 'http://localhost:1')
    expect(editsOf(await homeOf(plain).apply())).toEqual(['llm-deepseek.maxTokens=4096'])
    vi.unstubAllEnvs()
    for (const files of [{ [PATCH]: LOW }, {}])
      expect(wordsOf(homeOf(files))).toContain("Deleting maxTokens, wherever it is set, gives DSH's default of 256,000")
  })

  test.each([{ contextWindow: 400_000 }, { model: 'deepseek-chat' }, { provider: 'gateway' }])(
    'is not named where it would not do: %o',
    async (options) => {
      const [{ cap }] = (await tune([homeOf(plain, log(options)).folder])).models
      expect([cap.betterDefault, cap.advice.value]).toEqual([null, 4096])
    },
  )
})

describe('compaction', () => {
  const small = { cap: 16_384, contextWindow: 100_000 }
  const CAP = deepseek({ maxTokens: 16_384 })
  const RAISED = 'llm-deepseek.maxTokens=32000'
  const compaction = (config) => entry('compaction-basic', config)
  const ownPolicy = { provider: 'deepseek-official', model: 'deepseek-flash' }
  const OWN = 'compaction-basic.modelPolicies[deepseek-official/deepseek-flash]'

  test.each([
    ['gets room', '', {}, ['compaction-basic.headroomTokens=17000', 'compaction-basic.maxTokens=33333']],
    ["keeps the summary's cap", compaction({ maxTokens: 9000 }), {}, ['compaction-basic.headroomTokens=17000']],
    [
      'allows for what is retained',
      compaction({ maxTokens: 9000, retainTokens: 45_000 }),
      {},
      ['compaction-basic.headroomTokens=11666'],
    ],
    [
      "gets it in the model's own policy",
      compaction({ modelPolicies: [{ ...ownPolicy, headroomTokens: 60_000 }] }),
      {},
      [`${OWN}.headroomTokens=17000`, `${OWN}.maxTokens=33333`],
    ],
    ['is left alone with room', compaction({ headroomTokens: 8000 }), {}, []],
    ['or when it is off', compaction({ auto: false }), {}, []],
    ['or in 0.1, which has no headroom', '', OLD, []],
  ])('%s', async (_, patch, options, edits) => {
    const home = homeOf({ [PATCH]: CAP + patch }, log({ ...small, ...options }))
    expect(editsOf(await applied(home))).toEqual([...edits, RAISED])
  })

  test("another model's is not touched", async () => {
    const home = homeOf({ [PATCH]: CAP }, log(small), log({ provider: 'gateway', responses: [ANSWER] }))
    await applied(home)
    expect(home.config('compaction-basic')).toEqual({
      modelPolicies: [{ ...ownPolicy, headroomTokens: 17_000, maxTokens: 33_333 }],
    })
  })

  test.each([
    ['in an agent preset', { ...WEB, [WEB_PATCH]: CAP }, {}, {}],
    ['in a profile that shares the file', { ...WEB, [PATCH]: FRESH, [HOME_PATCH]: CAP }, {}, { profile: 'headless' }],
    ['before 0.2 has written a log', { [PATCH]: CAP, [`${YAML}.imported`]: '' }, OLD, {}],
  ])('bounds the cap where its headroom cannot be set: %s', async (_, files, options, flags) => {
    const resultAt = (contextWindow) => homeOf(files, log({ ...small, ...options, contextWindow })).apply(flags)
    expect(editsOf(await resultAt(128_000))).toEqual(['llm-deepseek.maxTokens=30669'])
    const { models, changes } = await resultAt(100_000)
    expect([models[0].cap.advice.action, models[0].cap.ceiling.source, changes]).toEqual(['keep', 'compaction', []])
  })

  const summaryCut = (options, maxTokens) =>
    log({
      responses: [ANSWER],
      after(builder) {
        builder.event('compaction/end', { turn: 1, error: 'summarization truncated at the token cap' })
        if (maxTokens) builder.event('compaction/summary', { maxTokens })
      },
      ...options,
    })

  test.each([
    ["0.1's default", FRESH, OLD, 16_384],
    ["0.2's default", FRESH, {}, 128_000],
    ['the headroom', compaction({ headroomTokens: 4096 }), {}, 8192],
    ['its own key', compaction({ maxTokens: 2000, headroomTokens: 4096 }), {}, 4096],
    ['as far as the window allows', FRESH, { ...OLD, contextWindow: 30_000 }, 10_000],
  ])("a cut summary's cap is raised from %s", async (_, patch, options, to) => {
    const home = homeOf({ [PATCH]: patch, [YAML]: 'compaction-basic: {maxTokens: 5}' }, summaryCut(options))
    expect(editsOf(await home.apply())).toEqual([`compaction-basic.maxTokens=${to}`])
    expect([home.changed(), (await home.apply()).files]).toEqual([[PATCH], []])
  })

  test("a summary's cap is not set where that would do nothing", async () => {
    expect(reasonsOf(await homeOf({ [PATCH]: FRESH }, summaryCut({}, 512)).apply())).toEqual(['unmatched'])
    expect(reasonsOf(await homeOf({ ...WEB, [WEB_PATCH]: FRESH }, summaryCut()).apply())).toEqual(['preset'])
    expect(wordsOf(homeOf({}, summaryCut({ contextWindow: 128_000 })))).toMatch(
      /65,536 \(the default, assumed\).*compact sooner/,
    )
  })

  test('with no home at hand, the snippet has the summary and the headroom', async () => {
    const textOf = async (one) => (await tune([homeOf({}, one).folder])).settings[0].text
    expect(await textOf(summaryCut({}, 512))).toBe('- id: compaction-basic\n  config:\n    maxTokens: 4096')
    expect(await textOf(log(small))).toContain(
      'compaction-basic\n  config:\n    headroomTokens: 17000\n    maxTokens: 33333',
    )
    expect(await textOf(log({ ...small, ...OLD }))).not.toContain('headroomTokens')
  })
})

test.each([
  ['deepseek-official', '- id: llm-deepseek\n  config:\n    streamIdleTimeoutMs: 60000'],
  ['deepseek-account', '- id: llm-deepseek-account\n  config:\n    streamIdleTimeoutMs: 60000'],
  ['deepseek', '- id: llm-pi-ai\n  config:\n    providers:\n      "deepseek":\n        streamIdleTimeoutMs: 60000'],
])("with no home at hand, a stall on %s gets its own adapter's entry, and how to merge it", async (provider, text) => {
  const tuning = await tune([homeOf({}, log({ provider, responses: [stallAt(2000)] })).folder])
  const instructions = expect.stringMatching(/baseURL.*\$DSH_HOME\/cordis.patch.yml.*\[\].*settings\.yaml/)
  expect(tuning).toMatchObject({ settings: [{ home: null, text, instructions }], changes: [], files: [] })
  expect(settingsOf(tuning.models)).toEqual(tuning.settings)
})
