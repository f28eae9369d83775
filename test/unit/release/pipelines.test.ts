import assert from 'node:assert/strict';
import { parseConfigFile } from '../../../src/config/file.js';
import { parseSettings } from '../../../src/config/parse.js';
import { pipelineFor, stageOfApp } from '../../../src/domain/release/pipeline.js';
import { parseReleaseRequest } from '../../../src/domain/release/request.js';

const load = (text) => parseSettings({}, parseConfigFile('f.yaml', text));
const withStages = (...stages) =>
  `pipelines:\n  - name: standard\n    services: ['*']\n    stages:\n${stages.map((one) => `      - ${one}\n`).join('')}`;

describe('the pipelines section', () => {
  it('has defaults', () => {
    const [{ pin, stages }] = load(withStages("{name: prod, apps: ['${service}'], approval: {}}")).pipelines;
    const approval = { count: 1, timeout: 7 * 86_400_000, allowAuthor: false };
    const expected = { name: 'prod', apps: ['${service}'], checks: [], approval, rollback: true, production: false };
    assert.deepEqual([pin, stages], [false, [expected]]);
  });

  const dev = '{name: dev, apps: [a]}';
  const mistakes = {
    'an unknown check': ['{name: b, apps: [b], checks: [nope]}', /line 6: .*stages\[1\]\.checks\[0\] names nope/],
    'a repeated stage': ['{name: dev, apps: [b]}', /line 6: .*stages\[1\]\.name is the same/],
    'an app in two stages': ['{name: b, apps: [a]}', /line 6: .*apps\[0\] is in this pipeline already/],
    'another substitution': ["{name: b, apps: ['${app}']}", /may use only \$\{service\} and/],
    'a bad app': ["{name: b, apps: ['A b']}", /must be an app/],
    'no apps': ['{name: b, apps: []}', /apps must not be empty/],
    'too many apps': [`{name: b, apps: [${Array.from({ length: 21 }, (_, n) => `b${n}`)}]}`, /at most 20/],
    'no approvers': ['{name: b, apps: [b], approval: {count: 0}}', /count must be at least 1/],
    'an empty approval': ['{name: b, apps: [b], approval: }', /approval must be a mapping.*no value/],
    'a bare number': ['{name: b, apps: [b], soak: 10}', /soak must be a duration/],
    'a misspelt key': ['{name: b, apps: [b], aproval: {}}', /Did you mean approval/],
  };
  for (const [name, [stage, message]] of Object.entries(mistakes))
    it(`refuses ${name}`, () => assert.throws(() => load(withStages(dev, stage)), { message }));

  it('refuses a pipeline that no service can take', () => {
    const text = `${withStages(dev)}  - {name: late, services: [shop, 'pay-*'], stages: [${dev}]}\n`;
    assert.throws(() => load(text), { message: /line 6: pipelines\[1\]\.services all take an earlier/ });
  });
});

describe('pipelines', () => {
  const settings = () =>
    load(`pipelines:
  - {name: tools, services: ['tool-*'], stages: [{name: prod, apps: ['\${service}-prod']}]}
  - {name: single, services: [blog], stages: [{name: live, apps: [www, '\${service}/\${service}']}]}
  - name: standard
    services: ['*']
    stages:
      - {name: dev, apps: ['\${service}-\${stage}']}
      - {name: pre, apps: ['\${service}-pre-prod']}
      - {name: prod, apps: ['\${service}-prod'], approval: {}}
`);

  it('give a service the first that matches', () => {
    const appsOf = (service) => pipelineFor(settings(), service).stages.flatMap(({ apps }) => apps);
    assert.deepEqual(appsOf('tool-a'), ['argocd/tool-a-prod']);
    assert.deepEqual(appsOf('shop'), ['argocd/shop-dev', 'argocd/shop-pre-prod', 'argocd/shop-prod']);
    assert.equal(pipelineFor(load('{}'), 'shop'), undefined);
  });

  const stages = {
    'argocd/shop-prod': 'standard prod shop',
    'argocd/shop-pre-prod': 'standard pre shop',
    'argocd/tool-a-prod': 'tools prod tool-a',
    'argocd/tool-a-dev': undefined,
    'argocd/blog-prod': undefined,
    'argocd/www': 'single live blog',
    'blog/blog': 'single live blog',
    'blog/shop': undefined,
    'team/shop-prod': undefined,
    'argocd/shop': undefined,
  };
  for (const [app, expected] of Object.entries(stages)) {
    it(`put ${app} in ${expected ?? 'no stage'}`, () => {
      const found = stageOfApp(settings(), app);
      assert.equal(found && `${found.pipeline} ${found.stage.name} ${found.service}`, expected);
    });
  }
});

describe('a release request', () => {
  const good = { service: 'shop', images: ['shop:2'] };
  it('takes null for absent', () => assert.deepEqual(parseReleaseRequest({ ...good, skip: null }), good));

  const faults = [
    [null, /must be an object/],
    [{ images: ['shop:2'] }, /is not a service/],
    [{ ...good, service: 'team/shop' }, /is not a service/],
    [{ service: 'shop' }, /at least one image/],
    [{ ...good, skip: ['dev'] }, /--break-glass/],
    [{ ...good, skip: 'dev', breakGlass: 'why' }, /must be a list/],
    [{ ...good, app: 'shop' }, /has no field "app"/],
  ];
  for (const [input, message] of faults)
    it(`is not ${JSON.stringify(input)}`, () => assert.throws(() => parseReleaseRequest(input), { message }));
});
