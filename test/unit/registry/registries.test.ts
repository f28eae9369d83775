import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { splitImage } from '../../../src/domain/common/image.js';
import { rolloutOptionsOf } from '../../../src/domain/rollout/admission.js';
import { checkAnswers, pinned } from '../../../src/domain/rollout/image-lookup.js';
import { whyNotTheSame } from '../../../src/domain/rollout/queued.js';
import { parseChallenges } from '../../../src/registry/challenge.js';
import { createRegistries } from '../../../src/registry/registries.js';
import { recordingLog, sampleResult } from '../../support/samples.js';

const [A, B] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
const WEB = 'images.test:5000/shop/web:2';
const LOOKUPS = {
  found: { kind: 'found', digest: A },
  missing: { kind: 'missing' },
  unlisted: { kind: 'not-listed' },
  unknown: { kind: 'unknown', warning: 'The registry is down.' },
};

const entriesOf = (yaml: string) =>
  parseSettings({ TOKEN: 'secret' }, parseConfigFile('/slipway.yaml', `registries: [${yaml}]`)).registries;

describe('the registries section', () => {
  const accepted = {
    '{host: GHCR.io}': ['ghcr.io', 'https://ghcr.io'],
    '{host: index.docker.io}': ['docker.io', 'https://registry-1.docker.io'],
    '{host: "[::1]:5000"}': ['[::1]:5000', 'https://[::1]:5000'],
    '{host: images.test, url: "http://harbor:8080/"}': ['images.test', 'http://harbor:8080'],
    '{host: images.test, url: "https://a.test/api/docker/v2/"}': ['images.test', 'https://a.test/api/docker'],
  };
  for (const [yaml, expected] of Object.entries(accepted)) {
    it(`takes ${yaml}`, () =>
      assert.deepEqual(
        entriesOf(yaml).flatMap(({ host, url }) => [host, url]),
        expected,
      ));
  }

  const refused = {
    '{host: "https://ghcr.io"}': /host must be a host as images name it/,
    '{host: ghcr.io/acme}': /host must be a host/,
    '{host: harbor}': /host must be a host/,
    '{host: "a.test:99999"}': /host must be a host/,
    '{host: a.test, url: "https://ci:hunter2@a.test"}': /url must be an http/,
    '{host: a.test, url: a.test}': /url must be an http/,
    '{host: a.test, username: ci}': /username needs password/,
    '{host: a.test, password: {env: TOKEN}}': /password needs username/,
    '{host: a.test, username: ci, password: hunter2}': /password must be \{file/,
    '{host: a.test, username: ci, password: {env: TOKEN}, helper: gcr}': /helper takes the place/,
    '{host: a.test, helper: ../../bin/sh}': /helper must be the name after/,
    '{host: a.test, helper: docker-credential-gcr}': /helper must be the name after/,
    '{host: docker.io}, {host: registry-1.docker.io}': /registries\[1\]\.host is the same as that of registries\[0\]/,
  };
  for (const [yaml, says] of Object.entries(refused)) {
    it(`refuses ${yaml}`, () =>
      assert.throws(
        () => entriesOf(yaml),
        ({ message }) => says.test(message) && !message.includes('hunter2'),
      ));
  }
});

describe('parseChallenges', () => {
  const cases = {
    '': [],
    'Bearer realm="https://a.test/token",service="a",scope="repository:x:pull,push"': [
      ['bearer', { realm: 'https://a.test/token', service: 'a', scope: 'repository:x:pull,push' }],
    ],
    'Basic realm="Bearer, \\"of\\" a", BEARER Realm = https://a.test/t , service=a': [
      ['basic', { realm: 'Bearer, "of" a' }],
      ['bearer', { realm: 'https://a.test/t', service: 'a' }],
    ],
    'Negotiate, Basic': [
      ['negotiate', {}],
      ['basic', {}],
    ],
  };
  for (const [header, expected] of Object.entries(cases)) {
    it(`reads "${header}"`, () =>
      assert.deepEqual(
        parseChallenges(header).map(({ scheme, parameters }) => [scheme, Object.fromEntries(parameters)]),
        expected,
      ));
  }
});

describe('which rollouts ask a registry', () => {
  const listed = '{host: "images.test:5000"}';
  const cases: [string, object, string, boolean][] = [
    ['a deploy', {}, listed, true],
    ['a dry run', { dryRun: true }, listed, true],
    ['a branch', { branch: 'next' }, listed, true],
    ['a rollback', { images: undefined, restore: {} }, listed, true],
    ['a pin with no registry listed', { pin: true }, '', true],
    ['an image of another port', {}, '{host: images.test}', false],
    ['a rollback with no registry listed', { images: undefined, restore: {} }, '', false],
    ['a watch', { write: false, pin: true }, listed, false],
    ['a commit to verify', { images: undefined, revision: 'abcdef0' }, listed, false],
  ];
  const app = { metadata: { name: 'web', namespace: 'argocd', annotations: { 'slipway/managed': 'true' } }, spec: {} };
  for (const [title, fields, yaml, asks] of cases) {
    it(`${title}: ${asks}`, () => {
      const request = { app: 'web', images: [WEB], ...fields };
      const options = rolloutOptionsOf(request, app, [], { timeout: 1000, acceptSuspended: false });
      assert.equal(createRegistries(() => entriesOf(yaml), recordingLog()).isNeededFor(request, options), asks);
    });
  }
});

describe('checkAnswers', () => {
  const [pin, isRollback, breakGlass] = [true, true, 'incident'];
  const cases: [string, string, keyof typeof LOOKUPS, object, string, RegExp][] = [
    ['leaves a tag alone', WEB, 'found', {}, WEB, /^$/],
    ['pins a tag', WEB, 'found', { pin }, `${WEB}@${A}`, /^$/],
    ['keeps a digest that was given', `${WEB}@${B}`, 'unlisted', { pin }, `${WEB}@${B}`, /^$/],
    ['says nothing of an unlisted registry', WEB, 'unlisted', {}, WEB, /^$/],
    ['warns of a registry that is down', WEB, 'unknown', {}, WEB, /^The registry is down.$/],
    [
      'refuses a missing image, also with break-glass',
      WEB,
      'missing',
      { breakGlass },
      'refused image-missing',
      /web:2 is not in/,
    ],
    [
      'refuses to pin in an unlisted registry',
      WEB,
      'unlisted',
      { pin },
      'refused invalid-request',
      /Add images.test:5000 to/,
    ],
    [
      'aborts a pin that gets no answer',
      WEB,
      'unknown',
      { pin },
      'aborted registry-unreachable',
      /is down.*NAME:TAG@DIGEST/,
    ],
    ['does not pin a rollback, and says so', WEB, 'found', { pin, isRollback }, WEB, /is not pinned/],
    ['lets a rollback pass a registry that is down', WEB, 'unknown', { pin, isRollback }, WEB, /is down/],
    ['refuses a rollback to a missing image', WEB, 'missing', { isRollback }, 'refused image-missing', /--break-glass/],
    ['lets break-glass pass that', WEB, 'missing', { isRollback, breakGlass }, WEB, /not in the registry.*incident/],
  ];
  for (const [title, image, lookup, policy, expected, says] of cases) {
    it(title, () => {
      const { images, warnings, outcome } = checkAnswers([{ image, lookup: LOOKUPS[lookup] }], policy);
      assert.equal(outcome ? `${outcome.status} ${outcome.reason.code}` : images.join(), expected);
      assert.match(outcome?.reason.message ?? warnings.join(), says);
    });
  }

  it('never lets a deploy write a missing image, or a tag that was to be pinned', () => {
    const answer = fc.record({
      image: fc.constantFrom(WEB, `api:1@${B}`),
      lookup: fc.constantFrom(...Object.values(LOOKUPS)),
    });
    const holds = fc.property(fc.array(answer, { maxLength: 4 }), fc.boolean(), (answers, pin) => {
      const checked = checkAnswers(answers, { pin, isRollback: false });
      fc.pre(checked.kind === 'usable');
      assert.ok(answers.every(({ lookup }) => lookup.kind !== 'missing'));
      assert.deepEqual(
        checked.images,
        answers.map(({ image }) => (pin ? pinned(image, A) : image)),
      );
      assert.ok(!pin || checked.images.every((image) => splitImage(image).digest));
    });
    fc.assert(holds, { seed: 14, numRuns: 200 });
  });
});

describe('the id of a pinned rollout', () => {
  const attaches = (...images: string[]) =>
    !whyNotTheSame(sampleResult({ images }), sampleResult({ images: [`${WEB}@${A}`] }));
  it('takes the same tag or digest, and no other', () =>
    assert.deepEqual(
      [WEB, `${WEB}@${A}`, `${WEB}@${B}`, `${WEB}2`].map((image) => attaches(image)),
      [true, true, false, false],
    ));
});
