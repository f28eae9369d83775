// Apps whose repository is in Gitea, and images in its registry.
import { createHash } from 'node:crypto';
import { appFiles, createApp, untilHealthy } from './apps.js';
import type { Gitea, GiteaRepository } from './gitea.js';
import type { Rig } from './rig.js';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const CONFIG = 'application/vnd.oci.image.config.v1+json';

/** The configuration file's login for Gitea. The worker needs the bot's token in `GITEA_TOKEN`. */
export const giteaLogin = ({ url, bot }: Gitea): object => ({
  url,
  username: bot.name,
  password: { env: 'GITEA_TOKEN' },
});

/** Healthy, managed Applications at tag v1, in one new repository. */
export async function appsInGitea(rig: Rig, gitea: Gitea, names: string[]): Promise<GiteaRepository> {
  const files = Object.assign({}, ...names.map((name) => appFiles(name, 'plain')));
  const repository = await gitea.createRepository('reviewed', files);
  await rig.kube.create('/api/v1/namespaces/argocd/secrets', {
    metadata: { name: repository.name, labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
    stringData: { url: repository.url, username: gitea.bot.name, password: gitea.bot.token },
  });
  for (const name of names) {
    const source = { repoURL: repository.url, path: `apps/${name}`, targetRevision: 'main' };
    await createApp(rig, name, { spec: { source } });
  }
  for (const name of names) await untilHealthy(rig, name, { seconds: 240 });
  return repository;
}

/** Pushes an image without layers to `<organization>/<name>`. */
export async function pushEmptyImage(gitea: Gitea, name: string, tag: string): Promise<void> {
  const authorization = `Basic ${btoa(`${gitea.bot.name}:${gitea.bot.token}`)}`;
  async function upload(method: string, path: string, mediaType: string, body: string): Promise<void> {
    const url = `${gitea.url}/v2/${gitea.organization}/${name}/${path}`;
    const response = await fetch(url, { method, headers: { authorization, 'content-type': mediaType }, body });
    if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${path}: ${await response.text()}`);
  }
  const settings = JSON.stringify({ architecture: 'amd64', os: 'linux', config: { Env: [`VERSION=${tag}`] } });
  const digest = `sha256:${createHash('sha256').update(settings).digest('hex')}`;
  await upload('POST', `blobs/uploads/?digest=${digest}`, CONFIG, settings);
  const config = { mediaType: CONFIG, digest, size: settings.length };
  const manifest = { schemaVersion: 2, mediaType: MANIFEST, config, layers: [] };
  await upload('PUT', `manifests/${tag}`, MANIFEST, JSON.stringify(manifest));
}
