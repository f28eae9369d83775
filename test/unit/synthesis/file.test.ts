import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseAllDocuments } from 'yaml';
import { generatedFile, imagesInFile } from '../../../src/render/file.js';
import { manifestsOf } from '../../../src/render/manifests.js';
import { parseOutput } from '../../../src/render/parse.js';

const resource = (name: string, more: object = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  ...more,
});
const fileOf = (...items: unknown[]): Buffer => generatedFile('team/shop', manifestsOf(items));
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'token' } };

describe('the generated file', () => {
  it('does not depend on the order of resources or keys', () => {
    const [a, b] = [resource('a', { data: { x: 'one', z: 'two' } }), resource('b')];
    const shuffled = { data: { z: 'two', x: 'one' }, metadata: a.metadata, kind: a.kind, apiVersion: 'v1' };
    assert.equal(fileOf(b, shuffled).toString(), fileOf(a, b).toString());
  });

  it('reads back the same in YAML 1.1 and 1.2, for any text', () => {
    const piece = fc.constantFrom(
      '\n',
      ' ',
      '\t',
      '\r',
      'a',
      '---',
      ': ',
      '#',
      'no',
      '1',
      '.',
      '\u0085',
      '\u2028',
      '"',
      '\\',
      '<<',
    );
    const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: piece }));
    const property = fc.property(fc.dictionary(text, text, { noNullPrototype: true }), (data) => {
      const items = [resource('a', { data }), resource('b')];
      for (const version of ['1.1', '1.2'] as const) {
        const documents = parseAllDocuments(fileOf(...items).toString(), { version });
        assert.deepEqual(
          documents.map((document) => document.toJS()),
          items,
        );
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  const invalid: [string, unknown[], RegExp][] = [
    ['nothing', [], /empty/],
    ['an empty List', [{ apiVersion: 'v1', kind: 'List', items: [] }], /empty/],
    ['a Secret', [resource('a'), SECRET], /Secret "token"/],
    ['a Secret in a List in a List', [{ kind: 'List', items: [{ kind: 'List', items: [SECRET] }] }], /Secret/],
    ['a Secret among the items of another kind', [resource('a', { items: [SECRET] })], /Secret/],
    ['a Secret with an explicit empty group', [{ ...SECRET, apiVersion: '/v1' }], /Secret/],
    ['a resource without a name', [resource('a'), resource('')], /item 2 needs metadata.name/],
    ['a resource without a kind', [resource('a', { kind: undefined })], /needs kind/],
    ['what is no object', ['text'], /needs apiVersion/],
    ['one resource twice', [resource('a'), resource('a')], /duplicate of "ConfigMap\/a"/],
    ['deep nesting', [resource('a', { data: JSON.parse('['.repeat(200) + ']'.repeat(200)) })], /100 levels/],
    ['more than git would give back', [resource('a', { data: { x: 'x'.repeat(6e6) } })], /5 MB/],
    [
      'the text that makes Argo CD skip a file',
      [resource('a', { data: { x: '+argocd:skip-file-rendering' } })],
      /ignore all/,
    ],
  ];
  for (const [what, items, message] of invalid) {
    it(`refuses ${what}`, () => assert.throws(() => fileOf(...items), { name: 'RenderError', message }));
  }

  it('shows the images of workloads alone', () => {
    const pod = { spec: { initContainers: [{ image: 'init:1' }], containers: [{ image: 'app:2' }] } };
    const cron = { apiVersion: 'batch/v1', kind: 'CronJob', spec: { jobTemplate: { spec: { template: pod } } } };
    const custom = { apiVersion: 'acme.example/v1', kind: 'Thing', spec: { containers: [{ image: 'other:3' }] } };
    assert.deepEqual(imagesInFile(fileOf(resource('a', cron), resource('b', custom))), ['app:2', 'init:1']);
  });
});

describe('parseOutput', () => {
  const cases: [string, string, 'function' | 'helm', unknown][] = [
    ['JSON with a BOM and CRLF', '\ufeff{\r\n"a": "b"}\r\n', 'function', 'b'],
    ['YAML with a BOM and CRLF', '\ufeffa: |\r\n  b\r\n', 'function', 'b\n'],
    ['a 64-bit integer', '{"a": 9007199254740993}', 'function', 9007199254740993n],
    ['a file mode', 'a: 0644', 'helm', 420],
    ['a date as text', 'a: 2026-01-05', 'helm', '2026-01-05'],
    ["a chart's yes", 'a: yes', 'helm', true],
    ["a function's NO", 'a: NO', 'function', 'NO'],
    ['a merge key', '<<: {a: b}', 'helm', 'b'],
  ];
  for (const [what, text, dialect, a] of cases) {
    it(`reads ${what}`, () => assert.deepEqual(parseOutput(Buffer.from(text), dialect), [{ a }]));
  }

  it('refuses an alias bomb', () => {
    const levels = Array.from(
      { length: 20 },
      (_, level) => `l${level + 1}: &l${level + 1} [${`*l${level},`.repeat(9)}]`,
    );
    assert.throws(() => parseOutput(Buffer.from(['l0: &l0 x', ...levels].join('\n')), 'function'), /invalid/);
  });
});
