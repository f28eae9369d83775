// Real Gitea as the provider of `auth.login`.
import { randomUUID } from 'node:crypto';
import type { Page } from 'playwright-core';
import { type GiteaUser, sharedGitea } from './gitea.js';

export interface Person extends GiteaUser {
  /** As slipway records them. */
  subject: string;
}

/** Registers slipway at `workerUrl` as a client. `login` goes under `auth` in the file, and `env` to the worker. */
export async function registerLogin(...workerUrls: string[]) {
  const gitea = await sharedGitea();
  const client = await gitea.api<{ client_id: string; client_secret: string }>('POST', '/user/applications/oauth2', {
    name: `slipway-${randomUUID()}`,
    redirect_uris: workerUrls.map((url) => `${url}/auth/callback`),
    confidential_client: true,
  });
  return {
    login: { issuer: gitea.url, clientId: client.client_id, clientSecret: { env: 'LOGIN_SECRET' } },
    env: { LOGIN_SECRET: client.client_secret },
  };
}

const teamIds = new Map<string, Promise<{ id: number }>>();

/** A person with a unique name that starts with `label`. The team `on-call` gives the group `acme:on-call`. */
export async function createPerson(label: string, ...teams: string[]): Promise<Person> {
  const gitea = await sharedGitea();
  const user = await gitea.createUser(`${label}-${randomUUID().slice(0, 4)}`, { isWriter: false });
  for (const name of teams) {
    const team = { name, permission: 'read', units: ['repo.issues'] };
    if (!teamIds.has(name)) teamIds.set(name, gitea.api('POST', `/orgs/${gitea.organization}/teams`, team));
    await gitea.api('PUT', `/teams/${(await teamIds.get(name)!).id}/members/${user.name}`);
  }
  const { id } = await gitea.api<{ id: number }>('GET', `/users/${user.name}`);
  return { ...user, subject: `login/${id}` };
}

/** Call it once `page`, of a new browser context, is on its way to Gitea. It resolves when Gitea has sent it back. */
export async function signInAtGitea(page: Page, { name, password }: GiteaUser): Promise<void> {
  const gitea = await sharedGitea();
  const isBack = (url: URL) => url.origin !== gitea.url;
  await page.locator('#user_name').fill(name);
  await page.locator('#password').fill(password);
  await page.locator('#password').press('Enter');
  // Gitea asks for consent once for each person and client.
  await page.waitForURL((url) => isBack(url) || url.pathname === '/login/oauth/authorize');
  if (!isBack(new URL(page.url()))) await page.locator('#authorize-app').click();
  await page.waitForURL(isBack);
}
