// report.html and its charts in a real browser.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { chromium } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { canaryFamily } from '../../support/canary.js'
import { ROOT, cli, homeWith, scratch } from '../../support/helpers.js'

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
    await page.locator('summary').first().click()
    expect(await page.getByText('log line 120').isVisible()).toBe(true)
    expect(events).toEqual([])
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
    expect(await page.locator('svg').count()).toBe(8)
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
