// Argo CD's build environment, which a source's settings may refer to.
import { instanceName } from '../domain/common/app-id.js';
import type { Scope } from './place.js';
import type { RenderedSource } from './source.js';

/** Stands for a commit that is not made yet. */
const ANY_COMMIT = 'c'.repeat(40);

/** As in Argo CD, a variable that it does not define is empty. */
export function substitute(text: string, scope: Scope, { spec }: RenderedSource): string {
  const { app, argoNamespace } = scope;
  const commit = scope.commitOf?.(spec) ?? ANY_COMMIT;
  const variables = new Map([
    ['ARGOCD_APP_NAME', instanceName(app, argoNamespace)],
    ['ARGOCD_APP_NAMESPACE', app.spec.destination?.namespace],
    ['ARGOCD_APP_PROJECT_NAME', app.spec.project],
    ['ARGOCD_APP_REVISION', commit],
    ['ARGOCD_APP_REVISION_SHORT', commit.slice(0, 7)],
    ['ARGOCD_APP_REVISION_SHORT_8', commit.slice(0, 8)],
    ['ARGOCD_APP_SOURCE_PATH', spec.path],
    ['ARGOCD_APP_SOURCE_REPO_URL', spec.repoURL],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', spec.targetRevision],
    ['$', '$'],
  ]);
  return text.replace(/\$\{(\w+)\}|\$(\w+|\$)/g, (_, braced?: string, bare?: string) => {
    return variables.get(braced ?? bare ?? '') ?? '';
  });
}
