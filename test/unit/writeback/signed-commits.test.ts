import assert from 'node:assert/strict';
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

  function refusalWith(project: string, targetRevision: string, repoURL = REPO) {
    const connection = {
      async signingRules({ spec }) {
        if (spec.project === 'hidden') throw new Error('403');
        return spec.project === 'signed' ? KEYS : {};
      },
    };
    const dependencies: any = {
      argo: { for: () => connection, all: () => [connection] },
      repositories: { defaultBranch: async () => 'main' },
    };
    const app = {
      metadata: { name: 'shop', namespace: 'argocd' },
      spec: { project, source: { repoURL, targetRevision } },
    };
    return signatureRefusal(dependencies, [{ ...app, spec: { ...app.spec, project: 'open' } }, app], {
      repoURL: REPO,
      branch: 'main',
    });
  }

  it('refuses a push to a branch that one of its apps follows', async () => {
    for (const revision of ['main', 'HEAD'])
      assert.match(String(await refusalWith('signed', revision)), /project signed of argocd\/shop.*--branch/);
  });

  it('refuses no other push, nor any if it cannot be read', async () => {
    const answers = [
      refusalWith('signed', 'dev'),
      refusalWith('signed', 'main', `${REPO}2`),
      refusalWith('hidden', 'main'),
    ];
    assert.deepEqual(await Promise.all(answers), [undefined, undefined, undefined]);
  });
});
