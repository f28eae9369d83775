// The manual's pictures of the page, from a real run: a person signs in at Gitea, approves and rolls back.
import { mkdirSync, writeFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { stringify } from 'yaml';
import { launchBrowser } from '../../test/support/browser.js';
import { createPerson, registerLogin, signInAtGitea } from '../../test/support/login.js';
import { imageOf, sampleApp } from '../rig/apps.js';
import { stoppable } from '../rig/lifetime.js';
import type { Rig } from '../rig/rig.js';
import { sampleService, stagesWithApproval } from '../rig/services.js';
import { World } from '../rig/world.js';
import { say, show } from './show.js';

const SERVICES = ['cart', 'search'];
const GRANT = {
  issuer: 'login',
  claims: { groups: 'acme:on-call' },
  allow: ['read', 'deploy', 'approve', 'lock'],
  apps: ['*'],
};

async function startWorld(rig: Rig): Promise<World> {
  const world = await World.create(rig, { namespace: 'default' });
  const { login, env } = await registerLogin(world.url);
  const pipelines = [{ name: 'standard', services: SERVICES, stages: stagesWithApproval() }];
  const file = `${world.dir}/slipway.yaml`;
  writeFileSync(file, stringify({ pipelines, auth: { login, grants: [GRANT] } }, { aliasDuplicateObjects: false }));
  return world.startWorker({ ...env, SLIPWAY_CONFIG: file, TEMPORAL_UI_URL: rig.temporal.uiUrl });
}

function releaseOf(service: string, tag: string): string {
  const time = new Date(Date.now() - 40 * 60_000).toISOString();
  const source = `--source-commit 5f3a9c1e --source-time ${time} --source-url https://ci.example.com/${service}/runs/1742`;
  return `release ${service} --image ${imageOf(service)}:${tag} --id ${service}-${tag} --author ci ${source}`;
}

async function makeHistory(world: World): Promise<void> {
  async function releaseCart(): Promise<void> {
    await show(world, `${releaseOf('cart', 'v2')} --until staging`);
    await show(world, 'approve cart-v2 --stage prod --author on-call');
    await show(world, 'status cart-v2 --follow');
    await show(world, `${releaseOf('cart', 'v3')} --until staging`);
  }
  async function releaseSearch(): Promise<void> {
    await show(world, `${releaseOf('search', 'v2')} --until dev`);
    await show(world, `deploy mailer --image ${imageOf('mailer')}:v2-crash --id mailer-v2 --author ci`, 1);
  }
  await Promise.all([releaseCart(), releaseSearch()]);
  await world.cli('lock', 'search-prod', '--reason', 'reindexing', '--for', '2h', '--author', 'on-call');
}

async function act(page: Page, label: string, reason: string): Promise<void> {
  await page.getByRole('button', { name: `${label}…` }).click();
  await page.getByLabel('Reason').fill(reason);
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
}

export async function takeScreenshots(rig: Rig, directory: string): Promise<void> {
  const [world, person] = await Promise.all([
    startWorld(rig),
    createPerson('ada', 'on-call'),
    sampleApp(rig, { name: 'mailer' }),
    ...SERVICES.map((service) => sampleService(rig, service)),
  ]);
  const browser = await launchBrowser();
  stoppable(() => browser.close());
  const page = await browser.newPage({
    baseURL: world.url,
    viewport: { width: 1200, height: 900 },
    deviceScaleFactor: 1.5,
  });
  async function signIn(): Promise<void> {
    await page.goto('/auth/login');
    await signInAtGitea(page, person);
  }
  await Promise.all([makeHistory(world), signIn()]);

  mkdirSync(directory, { recursive: true });
  async function shoot(name: string, query: string, { fullPage = true } = {}): Promise<void> {
    await page.goto(`/${query}`);
    await page.screenshot({ path: `${directory}/page-${name}.png`, fullPage });
  }
  await shoot('overview', '', { fullPage: false });
  await shoot('apps', '?view=apps');
  await shoot('release', '?release=cart-v3');
  await act(page, 'Approve', 'staging looks well');
  await shoot('failure', '?rollout=mailer-v2');
  await act(page, 'Roll back', 'no mail goes out');
  await page.waitForURL(/rollout=page-/);
  await show(world, `status ${new URL(page.url()).searchParams.get('rollout')} --follow`);
  await shoot('rolled-back', '?rollout=mailer-v2');
  await shoot('audit', '?view=audit');
  await shoot('dora', '?view=dora&since=7d');
  say(`The pictures are in ${directory}.`);
}
