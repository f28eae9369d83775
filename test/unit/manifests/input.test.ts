import assert from 'node:assert/strict';
import { MAX_FILE_BYTES } from '../../../src/domain/common/files.js';
import { API, chart, deployment, plan, type Tree, values } from './fixture.js';

describe('files as people save them', () => {
  const utf16 = (text: string): Buffer => Buffer.from(`\uFEFF${text}`, 'utf16le');
  const variants: Record<string, (text: string) => Buffer> = {
    CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
    CR: (text) => Buffer.from(text.replaceAll('\n', '\r')),
    'mixed line ends': (text) => Buffer.from(text.replace('\n', '\r\n')),
    'a BOM': (text) => Buffer.from(`\uFEFF${text}`),
    'UTF-16': utf16,
    'big-endian UTF-16': (text) => utf16(text).swap16(),
    'Latin-1': (text) => Buffer.from(text, 'latin1'),
    'no last line end': (text) => Buffer.from(text.trimEnd()),
    'trailing blanks': (text) => Buffer.from(text.replaceAll('\n', ' \t\n')),
    'document markers': (text) => Buffer.from(`---\n${text}...\n`),
    'an indented top level': (text) => Buffer.from(text.replace(/^(?=.)/gm, '  ')),
  };
  const samples: [string, Tree, (tag: string) => string][] = [
    ['app/values.yaml', chart(''), values],
    ['app/kustomization.yaml', {}, (tag) => `images:\n- name: ${API}\n  newTag: ${tag}\n`],
    ['app/api.yaml', {}, (tag) => deployment('api', `${API}:${tag}`)],
  ];
  for (const [variant, save] of Object.entries(variants)) {
    it(`keeps ${variant}`, async () => {
      for (const [path, files, sample] of samples) {
        const [before, after] = ['v1', 'v2'].map((tag) => save(`# größer\n${sample(tag)}`)) as [Buffer, Buffer];
        assert.deepEqual((await plan({ files: { ...files, [path]: before } })).changes, [{ path, before, after }]);
      }
    });
  }
});

describe('files past the limits', () => {
  const bomb = (use: (alias: string) => string): string =>
    [
      'k0: &k0 {a: b}',
      ...Array.from({ length: 40 }, (_, level) => `k${level + 1}: &k${level + 1} ${use(`*k${level}`)}`),
      '',
    ].join('\n');
  const cases: [string, string, RegExp][] = [
    ['an alias bomb', bomb((alias) => `[${alias}, ${alias}, ${alias}]`), /aliases that expand to more than 200000/],
    ['a bomb of merge keys', bomb((alias) => `{<<: [${alias}, ${alias}]}`), /aliases that expand/],
    ['nesting through aliases', bomb((alias) => `[[[[${alias}]]]]`), /nests deeper than 100/],
    ['an alias of itself', 'a: &a [*a]\n', /line 1 \(an alias without/],
    ['deep brackets', `a: ${'['.repeat(500_000)}`, /nests deeper than 100/],
    ['deep lists', `a:\n${'- '.repeat(20_000)}b\n`, /nests deeper than 100/],
    ['two million tokens', '\n'.repeat(2_000_000), /more than 2000000 YAML tokens/],
    ['stray brackets', ']'.repeat(1_000_000), /line 1 \(unexpected token\)/],
    ['tabs for indentation', 'a:\n\tb: 1\n', /line 2 \(tab as indent\)/],
    ['a merge conflict', 'a: 1\n<<<<<<< HEAD\nb: 1\n=======\n', /not valid YAML at line 2/],
  ];
  for (const [name, text, message] of cases) {
    it(`refuses ${name}`, () =>
      assert.rejects(plan({ files: chart(text + values()) }), { name: 'Refusal', code: 'cannot-write', message }));
  }

  it('refuses a tag that no spelling makes a string', () =>
    assert.rejects(plan({ files: chart(values('!!float 1.2')) }), /image.tag in a form that cannot be edited/));

  it('refuses over 50 MB of files', () => {
    const large = Buffer.alloc(MAX_FILE_BYTES, '#');
    const files = Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`app/${index}.yaml`, large]));
    return assert.rejects(plan({ files }), /over 50 MB together/);
  });

  it('lets other work run between large files, and between edits', async () => {
    const padded = (name: string) => `${deployment(name, `${API}:v1`)}#${' '.repeat(200_000)}\n`;
    const files = Object.fromEntries(['a', 'b', 'c'].map((name) => [`app/${name}.yaml`, padded(name)]));
    let turns = 0;
    let counter = setImmediate(function count() {
      turns++;
      counter = setImmediate(count);
    });
    const { changes } = await plan({ files }).finally(() => clearImmediate(counter));
    assert.equal(changes.length, 3);
    assert.ok(turns >= 6, `three reads and three edits took ${turns} turns`);
  });

  it('refuses kustomizations that multiply', () => {
    const level = (index: number) => [
      `k${index}/kustomization.yaml`,
      `resources: [../k${index + 1}, ../k${index + 1}/]`,
    ];
    const files = Object.fromEntries(Array.from({ length: 30 }, (_, index) => level(index)));
    return assert.rejects(plan({ files, source: { path: 'k0' } }), /over 1000 kustomizations/);
  });
});
