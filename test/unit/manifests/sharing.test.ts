// The answers that are kept from one commit to the next, against those that are worked out anew.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import type { Application } from '../../../src/domain/common/application.js';
import { Outage, Refusal } from '../../../src/domain/common/errors.js';
import type { Files } from '../../../src/domain/common/files.js';
import { MODES, Tree, type TreeEntry } from '../../../src/git/objects.js';
import { treeFiles } from '../../../src/git/tree-files.js';
import { Doc, Repo } from '../../../src/manifests/repo.js';
import { readersOf } from '../../../src/manifests/sharing.js';
import { appReads } from '../../../src/manifests/sharing/app-reads.js';
import { readsOfSiblings } from '../../../src/manifests/sharing/reads-cache.js';
import { withinBudget } from '../../../src/threads/budget.js';

const MANIFEST = 'apiVersion: v1\nkind: Pod\n';

/** By path. A text that starts with `-> ` is a symlink. */
type Contents = Record<string, string>;

/** A git tree in memory, read by the code that reads a mirror's. A file hides what is below its path. */
function gitFiles(contents: Contents): Files {
  const objects = new Map<string, Tree | Buffer>();
  function store(name: string, mode: string, object: Tree | Buffer): TreeEntry {
    const bytes = object instanceof Tree ? object.encode() : object;
    const id = createHash('sha1').update(mode).update(bytes).digest('hex');
    objects.set(id, object);
    return { name, rawName: Buffer.from(name), mode, id };
  }
  function entryAt(path: string, name: string): TreeEntry {
    const text = contents[path];
    if (text?.startsWith('-> ')) return store(name, MODES.symlink, Buffer.from(text.slice(3)));
    if (text !== undefined) return store(name, MODES.file, Buffer.from(text));
    const prefix = path && `${path}/`;
    const below = Object.keys(contents).filter((other) => other.startsWith(prefix));
    const names = [...new Set(below.map((other) => other.slice(prefix.length).split('/')[0]))].sort();
    return store(name, MODES.directory, new Tree(names.map((child) => entryAt(prefix + child, child))));
  }
  const { id } = entryAt('', '');
  const source = { tree: async (id) => objects.get(id), blob: async (id) => objects.get(id) };
  return treeFiles(source, id);
}

let repositories = 0;
/** One that no other test has used, so that nothing is known of it. */
const newRepository = () => `https://git.example.com/sharing-${repositories++}.git`;

const appOf = (repoURL: string, name: string, source: object, namespace = 'dev'): Application => ({
  metadata: { name, namespace: 'argocd' },
  spec: { source: { repoURL, targetRevision: 'main', ...source }, destination: { namespace } },
});

function readers(repoURL: string, files: Files, others: Application[], path: string, text = '', onSlow?) {
  const doc = new Doc(new Repo({ repoURL, branch: 'main' }, files), path, Buffer.from(text));
  return readersOf(doc, { others, argoNamespace: 'argocd', defaultBranch: async () => 'main', onSlow });
}

describe('the readers of a file', () => {
  const FOLDERS = ['a', 'b', 'a/charts/c'];
  const folder = fc.constantFrom(...FOLDERS);
  const reference = fc.constantFrom('x.yaml', '../a', '../b', '../a/x.yaml', '../b/x.yaml', '../b/*.yaml', '../../out');
  const valueFile = fc.oneof(reference, fc.constant('/b/$ARGOCD_APP_NAMESPACE.yaml'));
  const TEXTS = {
    'Chart.yaml': fc.constantFrom('name: c', 'name: [', 'dependencies: [{name: d, repository: "file://../b"}]'),
    'kustomization.yaml': reference.map((path) => `resources: ["${path}"]`),
    '.argocd-source.yaml': valueFile.map((path) => `helm: {valueFiles: ["${path}"]}`),
    '.argocd-source-app0.yaml': valueFile.map((path) => `helm: {valueFiles: ["${path}"]}`),
    'values.yaml': fc.constantFrom('tag: v1', 'tag: v2'),
    'x.yaml': fc.constantFrom(MANIFEST, 'tag: v1'),
    'dev.yaml': fc.constant('tag: v1'),
  };
  const PATHS = FOLDERS.flatMap((one) => Object.keys(TEXTS).map((name) => `${one}/${name}`));
  const file = fc
    .tuple(folder, fc.constantFrom(...Object.keys(TEXTS)))
    .chain(([one, name]) => fc.tuple(fc.constant(`${one}/${name}`), TEXTS[name]));
  const link = fc.oneof(
    fc.tuple(
      fc.constantFrom(...PATHS),
      reference.map((path) => `-> ${path}`),
    ),
    fc.constantFrom(['b', '-> a'], ['a/charts/c', '-> ../../b'], ['b', 'a file']),
  );
  const source = fc.record(
    {
      path: fc.constantFrom(...FOLDERS, '.'),
      targetRevision: fc.constantFrom('main', 'HEAD'),
      more: fc.oneof(
        fc.constantFrom({}, { directory: { recurse: true } }, { plugin: { name: 'secrets' } }),
        valueFile.map((path) => ({ helm: { valueFiles: [path] } })),
      ),
      namespace: fc.constantFrom('dev', 'x'),
    },
    { requiredKeys: ['path', 'targetRevision'] },
  );
  const step = fc.oneof(
    { weight: 8, arbitrary: fc.record({ write: file }) },
    { weight: 1, arbitrary: fc.record({ write: link }) },
    { weight: 4, arbitrary: fc.record({ remove: fc.nat() }) },
    { weight: 2, arbitrary: fc.record({ app: fc.nat(2), source }) },
    { weight: 1, arbitrary: fc.record({ backTo: fc.nat() }) },
    { weight: 1, arbitrary: fc.record({ argoNamespace: fc.constantFrom('argocd', 'other') }) },
  );

  it('are the same with what earlier commits showed as without, through any changes of files, links and specs', async () => {
    let changes = 0;
    const property = fc.asyncProperty(
      fc.array(file, { minLength: 4, maxLength: 10 }),
      fc.array(source, { minLength: 3, maxLength: 3 }),
      fc.array(step, { minLength: 6, maxLength: 10 }),
      fc.boolean(),
      async (first, sources, steps, isForManifest) => {
        const repoURL = newRepository();
        const appAt = ({ more, namespace, ...source }, index) =>
          appOf(repoURL, `app${index}`, { ...source, ...more }, namespace);
        const apps = sources.map(appAt);
        let before: unknown;
        const history: Contents[] = [];
        let [contents, argoNamespace] = [Object.fromEntries(first), 'argocd'];
        for (const change of [{}, ...steps]) {
          contents = { ...('backTo' in change ? history[change.backTo % history.length] : contents) };
          const paths = Object.keys(contents);
          if ('write' in change) contents[change.write[0]] = change.write[1];
          if ('remove' in change) delete contents[paths[change.remove % paths.length]];
          if ('app' in change) apps[change.app] = appAt(change.source, change.app);
          argoNamespace = change.argoNamespace ?? argoNamespace;
          history.push(contents);

          const files = gitFiles(contents);
          const target = { repoURL, branch: 'main' };
          const siblings = apps.map((app) => {
            return { app, argoNamespace, revision: app.spec.source.targetRevision, isForManifest };
          });
          const plain = await Promise.all(siblings.map((sibling) => appReads(sibling, target, files)));
          assert.deepEqual(await readsOfSiblings(siblings, target, files), plain);
          if (history.length > 1 && !isDeepStrictEqual(plain, before)) changes++;
          before = plain;
        }
      },
    );
    await fc.assert(property, { seed: 20260417, numRuns: 70 });
    assert.ok(changes > 100, `only ${changes} steps changed what an app reads`);
  });

  describe('among many apps', () => {
    const names = Array.from({ length: 300 }, (_, index) => `app${index}`);
    const start = Object.fromEntries(names.map((name) => [`apps/${name}/kustomization.yaml`, 'resources: []']));
    const [OWN, LAST] = ['apps/app0/values.yaml', 'apps/app299/kustomization.yaml'];
    const READS_OWN = 'resources: [../app0/values.yaml]';

    function monorepo() {
      const repoURL = newRepository();
      const apps = () => names.slice(1).map((name) => appOf(repoURL, name, { path: `apps/${name}` }));
      return {
        readersIn: (files: Files, text?: string, onSlow?) => readers(repoURL, files, apps(), OWN, text, onSlow),
        /** The readers, and the apps whose folders were looked at. */
        async at(changes: Contents): Promise<string[][]> {
          const files = gitFiles({ ...start, ...changes });
          const seen = new Set<string>();
          const list = (path: string) => (seen.add(path.split('/')[1]), files.list(path));
          return [await this.readersIn({ ...files, list }), [...seen]];
        },
      };
    }

    it('are found by reading only the apps that a commit may have changed', async () => {
      const repo = monorepo();
      assert.deepEqual(await repo.at({ [OWN]: 'tag: v1' }), [[], names.slice(1)]);
      assert.deepEqual(await repo.at({ [OWN]: 'tag: v2' }), [[], []]);
      assert.deepEqual(await repo.at({ [OWN]: 'tag: v2', 'apps/app7/new.yaml': '' }), [[], ['app7']]);
      assert.deepEqual(await repo.at({ [OWN]: 'tag: v2', [LAST]: READS_OWN }), [
        ['argocd/app299'],
        ['app7', 'app299', 'app0'],
      ]);
    });

    it("are found without moving to a thread, however long the apps' files are together", async () => {
      const comment = `\n# ${'x'.repeat(10_000)}`;
      const long = Object.entries({ ...start, [LAST]: READS_OWN }).map(([path, text]) => [path, text + comment]);
      const files = gitFiles(Object.fromEntries(long));
      assert.deepEqual(await withinBudget(() => monorepo().readersIn(files)), ['argocd/app299']);
    });

    it('include an app whose own file is long enough for a thread', async () => {
      const files = gitFiles({ ...start, [LAST]: `${READS_OWN}\n# ${'x'.repeat(100_000)}` });
      let timesSlow = 0;
      const found = await withinBudget(() => monorepo().readersIn(files, '', () => timesSlow++));
      assert.deepEqual([found, timesSlow], [['argocd/app299'], 1]);
    });

    it('are not taken from a check of a file that was no manifest', async () => {
      const repoURL = newRepository();
      const [files, others] = [gitFiles({ 'a/x.yaml': '' }), [appOf(repoURL, 'plain', { path: 'a' })]];
      assert.deepEqual(await readers(repoURL, files, others, 'a/x.yaml'), []);
      assert.deepEqual(await readers(repoURL, files, others, 'a/x.yaml', MANIFEST), ['argocd/plain']);
    });

    it('are not taken from a check during which git failed', async () => {
      const [repo, files] = [monorepo(), gitFiles({ ...start, [LAST]: READS_OWN })];
      const failing = (error: Error): Files => ({ ...files, read: () => Promise.reject(error) });
      await assert.rejects(repo.readersIn(failing(new Outage('git-unreachable', 'away'))), /away/);
      await repo.readersIn(failing(new Refusal('cannot-write', 'no such commit')));
      assert.deepEqual(await repo.readersIn(files), ['argocd/app299']);
    });

    it('are worked out anew when the earlier commit cannot be read any more', async () => {
      const [repo, files] = [monorepo(), gitFiles(start)];
      await repo.readersIn({
        ...files,
        tree: { id: files.tree.id, entriesOf: () => Promise.reject(new Error('gone')) },
      });
      assert.deepEqual((await repo.at({ [LAST]: READS_OWN }))[0], ['argocd/app299']);
    });

    it('are those of its own commit for each of several checks at once', async () => {
      const repo = monorepo();
      const commits = [{}, { [LAST]: READS_OWN }, { [OWN]: 'tag: v2' }, { [LAST]: READS_OWN, [OWN]: 'tag: v2' }];
      const answers = await Promise.all(commits.map((changes) => repo.at(changes)));
      assert.deepEqual(
        answers.map(([found]) => found),
        [[], ['argocd/app299'], [], ['argocd/app299']],
      );
    });
  });
});
