import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../service.js';

const QUIET = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map(
  (name) => `--disable-${name}`,
);

export function launchChromium(): Promise<Browser> {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error('Install chromium, or set CHROMIUM to the path of a browser like it.');
  return chromium.launch({ executablePath, args: [...QUIET, '--no-first-run'] });
}

/** The test fails if the page throws, breaks its content policy, opens an alert or calls another site. */
export async function openPage(
  browser: Browser,
  url: string,
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  context.setDefaultTimeout(60_000);
  const faults: string[] = [];
  context.on('weberror', (error) => faults.push(String(error.error())));
  context.on('dialog', (dialog) => faults.push(`A dialog said ${dialog.message()}`));
  context.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  context.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin)
      faults.push(`A request went to ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true });
export const field = (page: Page, name: string) => page.getByRole('dialog').getByLabel(name, { exact: true });
export const submit = (page: Page, verb: string) => button(page.getByRole('dialog'), verb).click();
export const fact = (page: Page, term: string) => page.locator(`dl [data-key="${term}"] dd`);

export const expectTexts = (locator: Locator, texts: unknown[]) =>
  eventually(async () => expect(await locator.allTextContents()).toEqual(texts));

/** Both the heading and the diagram show it. */
export async function expectState(page: Page, state: string) {
  await expectTexts(page.locator('.title .pill'), [state]);
  await expectTexts(page.locator('.state.current .name'), [state]);
}

/** For a person to look at, if SCREENSHOTS names a folder. */
export async function keepPicture(page: Page, name: string) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}
