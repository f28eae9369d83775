import { type Gitea, startGitea } from '../../dev/rig/gitea.js';

export type { Gitea, GiteaRepository, GiteaUser } from '../../dev/rig/gitea.js';

let gitea: Promise<Gitea> | undefined;

/** Started on first use, for the whole run. Other tests use it too: take unique names, and never stop it. */
export function sharedGitea(): Promise<Gitea> {
  return (gitea ??= startGitea());
}
