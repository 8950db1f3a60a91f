// report.html and its charts in a real browser.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { chromium } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { evidenceFiles } from '../../../src/commands/evidence/documents/files.js'
import { evidence } from '../../../src/commands/evidence/index.js'
import { canaryFamily } from '../../support/canary.js'
import { ROOT, cli, fileWith, homeWith, scratch } from '../../support/helpers.js'
import { HOMES } from '../../support/homes.js'

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find(existsSync)

describe.skipIf(!executablePath)('in Chromium', () => {
  let browser
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath })
  }, 60_000)
  afterAll(() => browser?.close())

  async function open(file, options = {}) {
    const page = await browser.newPage({ offline: true, ...options })
    const url = pathToFileURL(file).href
    const events = []
    page.on('console', (message) => events.push(message.text()))
    page.on('pageerror', (error) => events.push(error.message))
    page.on('request', (request) => request.url() !== url && events.push(request.url()))
    await page.goto(url)
    return { page, events }
  }

  const overflowOf = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth)
  const brightness = (page, selector, property) =>
    page
      .locator(selector)
      .first()
      .evaluate((node, name) => Number(getComputedStyle(node)[name].match(/\d+/)[0]), property)

  test.each([
    ['light', 1280],
    ['dark', 1280],
    ['dark', 360],
  ])('the incident’s report in %s at %i pixels', async (colorScheme, width) => {
    const options = { colorScheme, viewport: { width, height: 800 } }
    const { page, events } = await open(join(ROOT, 'reports/incident/report.html'), options)
    expect(await page.locator('svg:visible').count()).toBe(4)
    expect(await page.locator('#impact tbody tr').count()).toBe(4)
    expect(await overflowOf(page)).toBe(0)
    const isDark = colorScheme === 'dark'
    expect((await brightness(page, 'body', 'backgroundColor')) < 128).toBe(isDark)
    expect((await brightness(page, 'svg:visible rect', 'fill')) < 128).toBe(isDark)
    expect((await brightness(page, 'svg:visible text:has-text("9b9ae011")', 'fill')) > 128).toBe(isDark)
    await page.locator('#sessions summary', { hasText: '9b9ae011' }).click()
    expect(await page.getByText('log line 120').isVisible()).toBe(true)
    expect(events).toEqual([])
  })

  const made = new Map()
  async function make(logs) {
    const data = await evidence([await homeWith(...logs)], { keepNames: true })
    const { content } = (await evidenceFiles(data)).find(({ path }) => path === 'report.html')
    return { data, ...(await open(fileWith(content, 'report.html'))) }
  }
  const reportOn = (home) => made.get(home) ?? made.set(home, make(HOMES[home]())).get(home)
  const sectionsOf = (page) => page.locator('section').evaluateAll((all) => all.map(({ id }) => id).join(' '))
  const tilesOf = async (page) => (await page.locator('.tile').allInnerTexts()).map((text) => text.replace(/\s+/g, ' '))

  /** What spills out of its box or its chart, and any chart text that is under 12 pixels on the screen. */
  function flaws() {
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.getClientRects().length)
    const spilled = shown('html, section, .tile, .table, th, td, td > div, pre').filter(
      (node) => node.scrollWidth > node.clientWidth + 1,
    )
    const texts = shown('svg text')
    const small = texts.filter((node) => {
      const { a, b } = node.getScreenCTM()
      return parseFloat(getComputedStyle(node).fontSize) * Math.hypot(a, b) < 12
    })
    const outside = texts.filter((node) => {
      const [own, chart] = [node, node.ownerSVGElement].map((one) => one.getBoundingClientRect())
      return own.left < chart.left - 1 || own.right > chart.right + 1 || own.bottom > chart.bottom + 1
    })
    const named = (flaw, nodes) => nodes.map((node) => `${flaw} at ${innerWidth}: ${node.textContent.slice(0, 40)}`)
    return [...named('spilled', spilled), ...named('small', small), ...named('outside', outside)].concat(
      texts.length === 0 ? 'no chart is shown' : [],
    )
  }

  test.each(['incident', ...Object.keys(HOMES)])('nothing is clipped or too small at any width: %s', async (home) => {
    const { page } = await (home === 'incident' ? open(join(ROOT, 'reports/incident/report.html')) : reportOn(home))
    // Each form of a chart or a table is tightest where it takes over.
    const edges = home === 'incident' || home === 'many' ? [641, 700, 780, 920, 1120, 1920] : []
    for (const width of [360, 800, 1440, ...edges]) {
      await page.setViewportSize({ width, height: 800 })
      expect(await page.evaluate(flaws)).toEqual([])
    }
  })

  test.each([
    [
      'clean',
      'summary family sessions reproduce',
      ['0 faults found', '6 sessions', '12 responses', '48 output tokens'],
    ],
    [
      'network',
      'summary behaviour drill others family replay sessions reproduce',
      ['3 / 6 sessions affected', '4 failed requests', '1 turn ended by a fault', '11 responses'],
    ],
  ])('a home with no cut says nothing of cuts: %s', async (home, sections, tiles) => {
    const { page } = await reportOn(home)
    expect([await sectionsOf(page), await tilesOf(page)]).toEqual([sections, tiles])
    expect(await page.locator('main').textContent()).not.toMatch(/\b(?:cuts?|cap|wasted)\b/i)
  })

  test('a cut by the window is named as one, and the cap is not blamed', async () => {
    const { page } = await reportOn('window')
    expect(await page.title()).toBe('The context window cut 1 response short: 1 file lost')
    expect(await tilesOf(page)).toContain('1 file lost')
    for (const section of ['impact', 'limits', 'family'])
      expect(await page.locator(`#${section}`).textContent()).toContain('Cut by the window')
    expect(await page.locator('#sessions .badge').first().textContent()).toBe('stopped by the window')
    expect(await page.locator('main').textContent()).not.toContain('by the cap')
  })

  test.each(['light', 'dark'])('a cut, a full window and an error have their own colours: %s', async (colorScheme) => {
    const { page } = await reportOn('many')
    await page.emulateMedia({ colorScheme })
    const colours = []
    for (const ending of ['stopped by the cap', 'stopped by the window', 'error', 'completed']) {
      const badge = page.locator('#sessions .badge', { hasText: ending }).first()
      const colour = await badge.evaluate((node) => getComputedStyle(node).color)
      const name = page.locator('#family .wide text', { hasText: ending })
      const keys = await name.evaluateAll((all) =>
        all.map((node) => getComputedStyle(node.previousElementSibling).fill),
      )
      expect(keys).toContain(colour)
      colours.push(colour.match(/\d+/g).map(Number))
    }
    const gaps = colours.flatMap((a, index) =>
      colours.slice(0, index).map((b) => Math.hypot(...a.map((part, channel) => part - b[channel]))),
    )
    expect(Math.min(...gaps)).toBeGreaterThan(60)
  })

  const lanesOf = async (page) =>
    (await page.locator('#family figure:last-child .wide text').allTextContents()).filter((text) =>
      /^[\da-f]{8}$|^\d+ \w/.test(text),
    )

  test('each of 39 sessions has its lane', async () => {
    const { page, data } = await make(HOMES.many(39))
    expect(await lanesOf(page)).toEqual(data.sessions.map(({ id }) => id.slice(0, 8)))
  })

  test('of 200 sessions, the timeline accounts for all, and each affected one can be opened', async () => {
    const { page, data } = await reportOn('many')
    const lanes = await lanesOf(page)
    expect([lanes.length, ...lanes.slice(-2)]).toEqual([52, '17 more', '133 with no fault'])
    expect(await page.locator('#impact table').textContent()).toContain('window-filled')
    for (const fold of await page.locator('.fold > summary', { hasText: 'more' }).all()) await fold.click()
    const visible = await page.locator('#sessions details:not(.fold) > summary:visible > code').allTextContents()
    expect(new Set(visible)).toEqual(new Set(data.findings.map(({ session }) => session.slice(0, 8))))
    expect(await page.locator('#losses tbody tr:visible').count()).toBe(40)
  })

  test('markup in a log stays text, in the page and in each chart', async () => {
    const allowed = `"><img src=x onerror=alert(1)></style></svg><script>alert(1)</script>{a|b}&amp;\uffff`
    const out = scratch()
    cli([
      'evidence',
      await homeWith(...canaryFamily({ allowed })),
      '--out',
      out,
      '--include-content',
      '--keep-names',
      '--lang',
      'zh',
    ])
    const { page, events } = await open(join(out, 'report.html'), { viewport: { width: 360, height: 800 } })
    expect(await page.locator('img, script, [onerror]').count()).toBe(0)
    expect(await page.locator('#impact table').textContent()).toContain(`Audit${allowed}`)
    expect(await page.locator('svg').count()).toBe(12)
    expect(await overflowOf(page)).toBe(0)
    for (const name of ['budget', 'timeline']) {
      const chart = await open(join(out, `${name}.svg`))
      expect(await chart.page.locator('parsererror, img, script').count()).toBe(0)
      expect(await chart.page.locator('svg').textContent()).toContain('Audit"><img')
      events.push(...chart.events)
    }
    expect(events).toEqual([])
  })
})
