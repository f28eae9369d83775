import assert from 'node:assert/strict';
import { Outage } from '../../../src/domain/common/errors.js';
import { requiresSignature, signatureRefusal } from '../../../src/writeback/signed-commits.js';

const REPO = 'https://git.example.com/acme/deploy.git';
const KEYS = { signatureKeys: [{ keyID: '4AEE18F83AFDEB23' }] };
const policy = (mode: string, ...urls: string[]) => ({
  sourceIntegrity: { git: { policies: [{ repos: urls.map((url) => ({ url })), gpg: { mode } }] } },
});

describe('a project that requires signed commits', () => {
  const rules: [string, object, boolean][] = [
    ['no rules', {}, false],
    ['signature keys', KEYS, true],
    ['a policy for every repository', policy('head', '*'), true],
    ['a policy for its host', policy('strict', 'https://git.example.com/*'), true],
    ['a policy for another host', policy('head', 'https://other.example.com/*'), false],
    ['a policy that leaves it out', policy('head', '*', '!*/deploy.git'), false],
    ['a policy that overrides the keys', { ...KEYS, ...policy('none', '*') }, false],
  ];
  for (const [name, given, expected] of rules)
    it(`is ${expected ? '' : 'not '}one with ${name}`, () => assert.equal(requiresSignature(given, REPO), expected));

  const newConnection = () => ({
    async signingRules({ spec }) {
      if (spec.project === 'silent') throw new Outage('argo-unreachable', 'No answer.');
      return spec.project === 'signed' ? KEYS : {};
    },
  });

  /** The app that is written is of an open project, and its neighbour of `project`. */
  function refusalWith(project: string, targetRevision: string, repoURL = REPO, argo?: string) {
    const [own, other] = [newConnection(), newConnection()];
    const dependencies: any = {
      argo: { for: (id) => (id.startsWith('eu:') ? other : own), all: () => [own, other] },
      repositories: { defaultBranch: async () => 'main' },
    };
    const app = {
      metadata: { name: 'shop', namespace: 'argocd' },
      spec: { project, source: { repoURL, targetRevision } },
    };
    return signatureRefusal(
      dependencies,
      [
        { ...app, spec: { ...app.spec, project: 'open' } },
        { ...app, argo },
      ],
      {
        repoURL: REPO,
        branch: 'main',
      },
    );
  }

  it('refuses a push to a branch that one of its apps follows', async () => {
    for (const revision of ['main', 'HEAD'])
      assert.match(String(await refusalWith('signed', revision)), /project signed of argocd\/shop.*--branch/);
  });

  it('refuses no other push, nor any for another Argo CD that is unavailable', async () => {
    const answers = [
      refusalWith('signed', 'dev'),
      refusalWith('signed', 'main', `${REPO}2`),
      refusalWith('silent', 'main', REPO, 'eu'),
    ];
    assert.deepEqual(await Promise.all(answers), [undefined, undefined, undefined]);
  });

  it("lets no push pass while the app's own Argo CD does not answer", () =>
    assert.rejects(refusalWith('silent', 'main'), { code: 'argo-unreachable' }));
});
