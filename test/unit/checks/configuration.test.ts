import assert from 'node:assert/strict';
import { createChecks } from '../../../src/checks/checks.js';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { silentLog } from '../../../src/doctor/check.js';

const load = (...entries: string[]) =>
  parseSettings(
    { TOKEN: 'secret' },
    parseConfigFile('f', `checks:\n${entries.map((entry) => `  - ${entry}\n`).join('')}`),
  ).checks;
const query = (promql: string, more = 'max: 1') =>
  `{name: a, prometheus: {url: 'http://p.test', query: '${promql}', ${more}}}`;
const http = (url: string, more = '') => `{name: a, http: {url: '${url}'${more}}}`;

describe('the checks section', () => {
  it('has defaults', () => {
    const probe = { kind: 'prometheus', url: 'http://p.test', query: 'up', max: 1 };
    assert.deepEqual(load(query('up')), [{ name: 'a', every: 15_000, after: 0, failures: 3, probe }]);
  });

  const mistakes: [string[], RegExp][] = [
    [['{name: a}'], /line 2: checks\[0\] needs either prometheus or http/],
    [
      ["{name: a, http: {url: 'http://a.test'}, prometheus: {url: 'http://p.test', query: up, max: 1}}"],
      /and not both/,
    ],
    [[query('up'), query('up')], /line 3: checks\[1\]\.name is the same as that of checks\[0\]/],
    [["{name: 'a,b', http: {url: 'http://a.test'}}"], /name must be 1 to 63 letters/],
    [[query('up', '')], /prometheus needs min, max or both/],
    [[query('up', 'min: 2, max: 1')], /min is above max/],
    [[query('up', 'max: .nan')], /max must be a number/],
    [[query('up{a="${version}"}')], /query has the unknown substitution \$\{version\}\. There are only \$\{service\}/],
    [[query('up{a="${app"}')], /unknown substitution/],
    [[query('up{a="${app}}')], /without its closing quote/],
    [[query('up', 'max: 1, token: hunter2')], /token must be \{file: PATH\}/],
    [[http('https://${Service}.test')], /url has the unknown substitution/],
    [[http('ftp://a.test')], /must be an http or https URL/],
    [[http('${app}://a.test')], /must be an http or https URL/],
    [[http('http://a.test:${stage}')], /must be an http or https URL/],
    [[http('http://me:hunter2@a.test')], /must not hold credentials/],
    [
      [http('http://${app}.${namespace}:80/a.b', ', token: {env: TOKEN}')],
      /lets a name choose the domain that gets the token/,
    ],
    [
      ["{name: a, http: {url: 'http://a.test'}, every: 0s}"],
      /every must be a duration such as 15s, 1h30m or 7d, from 1s to 30d/,
    ],
    [["{name: a, http: {url: 'http://a.test'}, after: 30}"], /after must be a duration/],
    [["{name: a, http: {url: 'http://a.test'}, failures: 0}"], /failures must be at least 1/],
  ];
  for (const [entries, expected] of mistakes) {
    it(`refuses ${entries.join(', ')}`, () => {
      assert.throws(
        () => load(...entries),
        ({ message }: Error) => (assert.match(message, expected), !message.includes('hunter2')),
      );
    });
  }
});

describe("a rollout's checks at admission", () => {
  function admit(entry: string, { checks = ['a'], soak = 0, release = undefined, stage = undefined } = {}): void {
    const entries = load(entry);
    const application = { metadata: { name: 'web' }, spec: { destination: { namespace: 'shop' } } };
    createChecks(() => entries, silentLog, { stageOf: () => stage }).demandMeasurable(
      { timeout: 60_000, settings: { checks, soak } as any },
      { app: 'argocd/web', application, release },
    );
  }
  const refusal = (message: RegExp) => ({ name: 'Refusal', code: 'invalid-request', message });

  it('must exist', () => {
    assert.throws(
      () => admit(query('up'), { checks: ['b'] }),
      refusal(/There is no check "b": use one of a, or add it/),
    );
  });

  it('get the service from a release or a pipeline, or are refused', () => {
    const entry = http('http://${service}.${stage}.test/${namespace}/${app}');
    admit(entry, { release: { service: 'web', stage: 'dev' } });
    admit(entry, { stage: { service: 'web', stage: { name: 'dev' } } });
    assert.throws(
      () => admit(entry),
      refusal(/uses \$\{service\}, but the pipelines name no single service for this app: add it to a stage/),
    );
  });

  it('must begin before the timeout and the soak are over', () => {
    const late = "{name: a, http: {url: 'http://a.test'}, after: 2m}";
    admit(late, { soak: 90_000 });
    assert.throws(() => admit(late), refusal(/begins after 2m, and timeout and soak are only 1m/));
  });
});
