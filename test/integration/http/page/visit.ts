// Real Chromium in front of `Served`.
import assert from 'node:assert/strict';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import type { AppRow, InstanceState } from '../../../../src/domain/observer/rows.js';
import { launchBrowser } from '../../../support/browser.js';
import type { Env } from '../../../support/index.js';
import { Served } from '../served.js';

export const MARKUP = `"'><img src=x onerror=alert(1)><script>alert(2)</script>`;

export interface Visit {
  served: Served;
  page: Page;
  /** Script errors, breaches of the content security policy, and requests to other hosts. */
  complaints: string[];
  /** The text of what `selector` finds, on one line. */
  text(selector: string): Promise<string>;
  /** Makes the page ask for itself now, as it does when its tab comes back, and waits until it has changed. */
  update(): Promise<void>;
}

export const pod = (image: string, state: InstanceState = 'healthy') => ({
  name: 'p',
  state,
  images: [image],
  restarts: 0,
});

export function appRow(name: string, fields: Partial<AppRow> = {}): AppRow {
  const app = name.includes('/') ? name : `argocd/${name}`;
  const images = [`ghcr.io/acme/${app.split('/')[1]}:1`];
  return {
    app,
    revision: 'f'.repeat(40),
    images,
    rollout: null,
    sync: 'Synced',
    health: 'Healthy',
    workloads: [],
    ...fields,
  };
}

export const minutesAgo = (minutes: number): string => new Date(Date.now() - minutes * 60_000).toISOString();

export async function update(page: Page): Promise<void> {
  // An update replaces what the page has of the server's header, and with it this mark.
  await page.evaluate(`document.querySelector('header').dataset.old = '';
    document.dispatchEvent(new Event('visibilitychange'))`);
  await page.locator('header:not([data-old])').waitFor();
}

/** Call it in a `describe`. A page's clock stands still until the test moves it. */
export function visits(): (options?: BrowserContextOptions, env?: Env) => Promise<Visit> {
  let browser: Browser;
  const open: Served[] = [];
  before(async () => (browser = await launchBrowser()));
  after(() => Promise.all([browser.close(), ...open.map((served) => served.stop().then(() => served.ledger.close()))]));

  return async (options, env) => {
    const links = { TEMPORAL_UI_URL: 'https://temporal.example', ARGO_UI_URL: 'https://argo.example' };
    const served = await new Served({ ...links, ...env }).start();
    open.push(served);
    const page = await browser.newPage({ baseURL: served.url, ...options });
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    const complaints: string[] = [];
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (line) => line.type() === 'error' && complaints.push(line.text()));
    page.on('request', (request) => request.url().startsWith(served.url) || complaints.push(request.url()));
    const text = async (selector: string) => (await page.locator(selector).innerText()).replace(/\s+/g, ' ');
    return { served, page, complaints, text, update: () => update(page) };
  };
}

export async function assertFitsPhone(page: Page): Promise<void> {
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), page.viewportSize()?.width, page.url());
}
