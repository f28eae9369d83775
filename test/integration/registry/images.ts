// Images in Gitea's real registry, and settings that name a registry.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import type { Gitea } from '../../support/gitea.js';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const INDEX = 'application/vnd.oci.image.index.v1+json';

export const sha256 = (text: string): string => `sha256:${createHash('sha256').update(text).digest('hex')}`;

export const entriesOf = (registries: object[], env = {}) =>
  parseSettings(env, parseConfigFile('/slipway.yaml', JSON.stringify({ registries }))).registries;

/** Pushes an image without layers for each architecture, and an index over several. Returns the digest that the tag then names. */
export async function pushImage(gitea: Gitea, name: string, tag: string, architectures = ['amd64']): Promise<string> {
  async function upload(method: string, path: string, mediaType: string, content: object) {
    const body = JSON.stringify(content);
    const digest = sha256(body);
    const headers = {
      authorization: `Basic ${btoa(`${gitea.bot.name}:${gitea.bot.token}`)}`,
      'content-type': mediaType,
    };
    const url = `${gitea.url}/v2/${gitea.organization}/${name}/${path.replace('DIGEST', digest)}`;
    const response = await fetch(url, { method, headers, body });
    assert.equal(response.status, 201, await response.text());
    return { mediaType, digest, size: body.length };
  }

  const manifests = [];
  for (const architecture of architectures) {
    const platform = { architecture, os: 'linux' };
    const settings = {
      ...platform,
      config: { Env: [`VERSION=${name}:${tag}`] },
      rootfs: { type: 'layers', diff_ids: [] },
    };
    const config = await upload(
      'POST',
      'blobs/uploads/?digest=DIGEST',
      'application/vnd.oci.image.config.v1+json',
      settings,
    );
    const path = `manifests/${architectures.length > 1 ? 'DIGEST' : tag}`;
    manifests.push({
      ...(await upload('PUT', path, MANIFEST, { schemaVersion: 2, mediaType: MANIFEST, config, layers: [] })),
      platform,
    });
  }
  if (manifests.length === 1) return manifests[0].digest;
  return (await upload('PUT', `manifests/${tag}`, INDEX, { schemaVersion: 2, mediaType: INDEX, manifests })).digest;
}
