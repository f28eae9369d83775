import assert from 'node:assert/strict';
import fc from 'fast-check';
import { conflict, formatImage, parseImage, repositoryOf, satisfies } from '../../../src/domain/common/image.js';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);

describe('image references', () => {
  const parsed = [
    ['nginx', { name: 'nginx' }],
    ['registry:5000/web', { name: 'registry:5000/web' }],
    ['registry:5000/web:1.10', { name: 'registry:5000/web', tag: '1.10' }],
    [`ghcr.io/acme/web:v2@${A}`, { name: 'ghcr.io/acme/web', tag: 'v2', digest: A }],
    ['[::1]:5000/web:v2', { name: '[::1]:5000/web', tag: 'v2' }],
    ...[
      '',
      'web:',
      'Web:v1',
      'web:-v1',
      'web:v1 ',
      'web:v1\nx: y',
      'a//b:v1',
      'web@sha256:abc',
      'https://ghcr.io/web:v1',
      `web:${'x'.repeat(129)}`,
    ].map((text) => [text, undefined]),
  ];
  for (const [text, expected] of parsed)
    it(`parses ${JSON.stringify(text).slice(0, 50)}`, () => assert.deepEqual(parseImage(text), expected));

  for (const [name, full] of [
    ['nginx:1', 'docker.io/library/nginx'],
    ['index.docker.io/nginx', 'docker.io/library/nginx'],
    ['acme/web', 'docker.io/acme/web'],
    ['localhost/web', 'localhost/web'],
    ['GHCR.io/web', 'ghcr.io/web'],
  ]) {
    it(`knows ${name} as ${full}`, () => assert.equal(repositoryOf(name), full));
  }

  for (const [actual, wanted, expected, proxy] of [
    ['nginx:1.28', 'docker.io/library/nginx:1.28', true],
    ['web:v20', 'web:v2', false],
    ['acme/web:v2', 'web:v2', false],
    [`web:v2@${A}`, 'web:v2', true],
    ['web:v2', `web:v2@${A}`, false],
    [`web:v2@${B}`, `web:v2@${A}`, false],
    [`web@${A}`, `web:v2@${A}`, true],
    ['cache.example.com/ghcr.io/web:v2', 'ghcr.io/web:v2', true, 'cache.example.com'],
    ['cache.example.com/library/nginx:v2', 'nginx:v2', true, 'cache.example.com'],
    ['cache.example.com/ghcr.io/web:v2', 'ghcr.io/web:v2', false],
  ]) {
    it(`${expected ? 'takes' : 'does not take'} ${actual.slice(0, 40)} for ${wanted.slice(0, 30)}`, () =>
      assert.equal(satisfies(actual, wanted, proxy), expected));
  }

  it('sees a conflict only between versions of one repository', () => {
    assert.deepEqual(
      [['web:v3'], ['web:v2'], ['jobs:v3']].map((other) => conflict(['web:v2'], other)),
      [true, false, false],
    );
  });

  it('formats what it parsed back to the same text', () => {
    const reference = fc.stringMatching(
      /^([a-z]{1,5}\.io(:[0-9]{2,4})?\/)?[a-z]{1,6}(\/[a-z0-9]{1,6}){0,2}(:\w[\w.-]{0,12})?$/,
    );
    fc.assert(
      fc.property(reference, (text) => formatImage(parseImage(text)) === text),
      { seed: 7 },
    );
  });
});
