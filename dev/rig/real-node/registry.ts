// A real registry, and in front of it a mirror that pushes each image when it is first pulled. So no test pushes one.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { stoppable } from '../lifetime.js';
import { freePort, startDaemon } from '../processes.js';
import { pullOf } from '../programs.js';
import { buildLayer, pushImage } from './images.js';
import { DEBIAN } from './prerequisites.js';

/** Longer than containerd's own attempts within one pull, and shorter than the kubelet's pause of 10 s between pulls. */
const FIRST_PULL_MS = 5000;
const MANIFEST_BY_TAG = /^\/v2\/(.+)\/manifests\/([\w.-]+)(?:\?|$)/;

async function startDistribution(dir: string, logs: string): Promise<number> {
  const port = await freePort();
  const config = {
    version: '0.1',
    log: { level: 'warn', accesslog: { disabled: true } },
    http: { addr: `127.0.0.1:${port}` },
    storage: { filesystem: { rootdirectory: `${dir}/registry` } },
  };
  writeFileSync(`${dir}/registry.json`, JSON.stringify(config));
  const options = { logFile: `${logs}/registry.log`, env: {} };
  const daemon = startDaemon(DEBIAN['docker-registry'], ['serve', `${dir}/registry.json`], options);
  await daemon.ready(async () => (await fetch(`http://127.0.0.1:${port}/v2/`)).ok);
  return port;
}

/** Returns the loopback ports of both. The mirror redirects every request to the registry. */
export async function startRegistry(dir: string, logs: string): Promise<{ registry: number; mirror: number }> {
  const [registry, layer] = await Promise.all([startDistribution(dir, logs), buildLayer(dir)]);
  const registryUrl = `http://127.0.0.1:${registry}`;
  const firstAskedAt = new Map<string, number>();
  const pushes = new Map<string, Promise<void>>();
  // All images share their layer, and the registry's file storage does not lock a blob that is being written.
  const oneAtATime = pLimit(1);

  async function provide(repository: string, tag: string): Promise<void> {
    const image = `${repository}:${tag}`;
    const pull = pullOf(tag);
    if (pull.kind === 'not-found') return;
    if (pull.kind === 'retried') {
      const since = firstAskedAt.get(image) ?? Date.now();
      firstAskedAt.set(image, since);
      if (Date.now() - since < FIRST_PULL_MS) return;
      await sleep(pull.seconds * 1000);
    }
    if (!pushes.has(image)) pushes.set(image, oneAtATime(pushImage, registryUrl, layer, repository, tag));
    await pushes.get(image);
  }

  const server = createServer(async ({ url = '' }, response) => {
    const [, repository, tag] = MANIFEST_BY_TAG.exec(url) ?? [];
    try {
      if (repository && tag) await provide(repository, tag);
      response.writeHead(307, { location: registryUrl + url }).end();
    } catch (error) {
      console.error(error);
      response.writeHead(500).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stoppable(() => server.close().closeAllConnections());
  return { registry, mirror: (server.address() as AddressInfo).port };
}
