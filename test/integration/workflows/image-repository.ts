// One app whose image is set in a repository on a real git server.
import { Fixture } from '../git/fixture.js';
import { APP } from './scripted-worker.js';

const MANIFEST = 'web/deployment.yaml';

const manifestWith = (image) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: web
          image: ${image}
`;

export async function imageRepository() {
  const git = await Fixture.start({ [MANIFEST]: manifestWith('web:1') });
  return {
    git,
    imageInGit: () => /image: (\S+)/.exec(git.git('show', `main:${MANIFEST}`))[1],

    /** What the activities of one more worker depend on. */
    dependencies(targetRevision = 'main') {
      const app = { ...APP, spec: { source: { repoURL: git.url, path: 'web', targetRevision } } };
      const argo = {
        application: async () => app,
        signingRules: async () => ({}),
        version: async () => undefined,
        applications: async () => [app],
        whyUnavailable: () => undefined,
      };
      return {
        argo: { for: () => argo, all: () => [argo] },
        repositories: git.worker(),
        argoNamespaces: () => 'argocd',
      };
    },
  };
}
