// Builds the real node's images, and pushes them by the OCI distribution API. All have one layer, which holds program.c.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { output } from '../processes.js';
import { originalTag, programOf } from '../programs.js';

export const SANDBOX_REPOSITORY = 'rig/sandbox';
/** These share a pod with an app, which needs the port. The second is the sidecar of examples/web-service. */
const PORTLESS_REPOSITORIES = [SANDBOX_REPOSITORY, 'platform/proxy'];
const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';

const digestOf = (content: Buffer): string => `sha256:${createHash('sha256').update(content).digest('hex')}`;
const variableName = (field: string): string => field.replace(/[A-Z]/g, '_$&').toUpperCase();

export async function buildLayer(dir: string): Promise<Buffer> {
  const source = fileURLToPath(new URL('program.c', import.meta.url));
  await output('gcc', ['-static', '-O1', '-s', '-o', 'program', source], { cwd: dir });
  await output('tar', ['--create', '--file=layer.tar', 'program'], { cwd: dir });
  return readFileSync(`${dir}/layer.tar`);
}

function imageConfig(repository: string, tag: string, layer: Buffer): object {
  const version = originalTag(tag);
  const fields = Object.entries({ repository, version, ...programOf(version) });
  return {
    os: 'linux',
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    rootfs: { type: 'layers', diff_ids: [digestOf(layer)] },
    config: {
      Entrypoint: PORTLESS_REPOSITORIES.includes(repository) ? ['/program', '--no-port'] : ['/program'],
      Env: fields.map(([field, value]) => `${variableName(field)}=${value}`),
    },
  };
}

async function request(url: string | URL, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const answer = await response.text();
  if (!response.ok) throw new Error(`The registry answered ${init.method} ${url} with ${response.status}: ${answer}`);
  return response;
}

/** Returns the blob's descriptor. */
async function pushBlob(repositoryUrl: string, mediaType: string, content: Buffer): Promise<object> {
  const digest = digestOf(content);
  const { headers } = await request(`${repositoryUrl}/blobs/uploads/`, { method: 'POST' });
  const upload = new URL(headers.get('location') ?? '', repositoryUrl);
  upload.searchParams.set('digest', digest);
  await request(upload, { method: 'PUT', body: content, headers: { 'content-type': 'application/octet-stream' } });
  return { mediaType, digest, size: content.length };
}

export async function pushImage(registryUrl: string, layer: Buffer, repository: string, tag: string): Promise<void> {
  const repositoryUrl = `${registryUrl}/v2/${repository}`;
  const config = Buffer.from(JSON.stringify(imageConfig(repository, tag, layer)));
  const manifest = {
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    config: await pushBlob(repositoryUrl, 'application/vnd.oci.image.config.v1+json', config),
    layers: [await pushBlob(repositoryUrl, 'application/vnd.oci.image.layer.v1.tar', layer)],
  };
  await request(`${repositoryUrl}/manifests/${tag}`, {
    method: 'PUT',
    body: JSON.stringify(manifest),
    headers: { 'content-type': MANIFEST_TYPE },
  });
}
