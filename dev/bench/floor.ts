// The least that a deploy can take: a bare push, a refresh, and a watch until Argo CD says healthy.
import { writeFileSync } from 'node:fs';
import { appFiles, appsPath, imageOf, refresh } from '../rig/apps.js';
import { scratchDir } from '../rig/lifetime.js';
import { git, repoUrl } from '../rig/repos.js';
import type { Rig } from '../rig/rig.js';

/** Clones the Helm sample app `name`. Returns a function that commits and pushes a tag from that clone. */
export function barePusher(rig: Rig, name: string): (tag: string) => void {
  const clone = scratchDir('clone');
  const path = `apps/${name}/values.yaml`;
  git(clone, 'clone', '-q', repoUrl(rig, name).replace('//', `//${rig.git.username}:${rig.git.password}@`), '.');
  return (tag) => {
    writeFileSync(`${clone}/${path}`, appFiles(name, 'helm', tag)[path] ?? '');
    git(clone, 'commit', '-qam', tag);
    git(clone, 'push', '-q');
  };
}

export async function refreshUntilHealthy(rig: Rig, name: string, tag: string): Promise<void> {
  const { metadata } = await refresh(rig, name);
  const query = `fieldSelector=metadata.name=${name}&resourceVersion=${metadata.resourceVersion}&timeoutSeconds=90`;
  for await (const { object } of rig.kube.watch(`${appsPath()}?${query}`)) {
    const { health, operationState, summary } = object.status;
    const runsOnlyIt = summary?.images?.join() === `${imageOf(name)}:${tag}`;
    if (runsOnlyIt && health.status === 'Healthy' && operationState.phase === 'Succeeded') return;
  }
  throw new Error(`${name} did not become healthy at ${tag}.`);
}
