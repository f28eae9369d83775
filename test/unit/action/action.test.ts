import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { cliArguments, cliVariables, type Inputs } from '../../../src/action/inputs.js';
import { errorAnnotation, outputs, summary } from '../../../src/action/summary.js';
import { sampleResult } from '../../support/samples.js';

describe("the GitHub Action's inputs", () => {
  const required = { app: 'shop', images: 'web:1' };
  const cases: [string, Inputs, string[]][] = [
    ['leaves out what is empty', { timeout: '', rollback: '', sync: 'false', write: 'true' }, ['--image=web:1']],
    [
      'splits images at lines, spaces and commas',
      { images: 'a:1\r\nb:2, c:3 \n' },
      ['--image=a:1', '--image=b:2', '--image=c:3'],
    ],
    [
      'reads switches in any case',
      { rollback: 'True', 'dry-run': 'TRUE' },
      ['--image=web:1', '--rollback', '--dry-run'],
    ],
    ['turns defaults off', { rollback: 'false', write: 'false' }, ['--image=web:1', '--no-rollback', '--no-write']],
    [
      'keeps text in one argument',
      { 'break-glass': '--detach "now" $HOME' },
      ['--image=web:1', '--break-glass=--detach "now" $HOME'],
    ],
    [
      'takes pull requests, checks and pinning',
      { 'pull-request': 'wait', 'merge-timeout': '2d', check: 'errors, smoke', pin: 'true' },
      ['--image=web:1', '--check=errors', '--check=smoke', '--pull-request=wait', '--merge-timeout=2d', '--pin'],
    ],
    ['never passes the token as an argument', { token: 'secret', url: 'http://worker' }, ['--image=web:1']],
  ];
  for (const [title, inputs, flags] of cases) {
    it(title, () =>
      assert.deepEqual(cliArguments({ ...required, ...inputs }), ['deploy', '--json', ...flags, '--', 'shop']),
    );
  }

  it('refuses a switch that is neither true nor false, instead of deploying', () => {
    assert.throws(() => cliArguments({ ...required, 'dry-run': 'yes' }), /dry-run must be true or false/);
  });

  it('releases a service', () => {
    const inputs = {
      service: 'shop',
      images: 'web:1',
      until: 'prod',
      skip: 'dev staging',
      'break-glass': 'why',
      app: '',
    };
    assert.equal(
      cliArguments(inputs).join(' '),
      'release --json --image=web:1 --skip=dev --skip=staging --until=prod --break-glass=why -- shop',
    );
  });

  it("refuses a deploy's input for a release, and a release's for a deploy", () => {
    assert.throws(() => cliArguments({ service: 'shop', images: 'web:1', soak: '1m' }), /drop the input soak/);
    assert.throws(() => cliArguments({ ...required, service: 'shop' }), /drop the input app/);
    assert.throws(() => cliArguments({ ...required, until: 'dev' }), /until is for a release/);
  });

  it('refuses an input of a newer action.yml, unless it is empty', () => {
    assert.throws(() => cliArguments({ ...required, canary: '10%' }), /does not know the input "canary".*upgrade/);
    assert.deepEqual(cliArguments({ ...required, canary: '' }), cliArguments(required));
  });

  it('lets each input of action.yml reach the CLI', () => {
    const callOf = (inputs) => [cliArguments(inputs), cliVariables(inputs)];
    const declared = Object.keys(parse(readFileSync(new URL('../../../action.yml', import.meta.url), 'utf8')).inputs);
    const release = { service: 'shop', images: 'web:1' };
    const others = { service: release, until: release, skip: release, revision: { app: 'shop', revision: 'abc' } };
    for (const name of declared.filter((name) => !['build', 'cli-sha256'].includes(name))) {
      const without = others[name] ?? required;
      const value = name === 'write' ? 'false' : 'true';
      assert.notDeepEqual(callOf({ ...without, [name]: value }), callOf(without), name);
    }
  });

  it('refuses an empty list of images', () => {
    assert.throws(() => cliArguments({ ...required, images: ' \n' }), /app and images are required/);
  });
});

describe("the GitHub Action's summary", () => {
  it('fences a report that holds a fence', () => {
    assert.equal(summary('failed', 'a\n````\n# b'), '### slipway: failed\n\n`````text\na\n````\n# b\n`````\n');
  });

  it("stays under GitHub's size limit", () => {
    for (const filler of ['€`', '`']) {
      const text = summary('planned', `first line\n${filler.repeat(2e6)}`);
      assert.ok(Buffer.byteLength(text) < 2 ** 20);
      assert.match(text.slice(0, 200_000), /^first line$/m);
      assert.ok(text.includes("(the job's log has the rest)"));
    }
  });

  it("keeps a user's line break from adding an output", () => {
    const result = sampleResult({ id: 'r', status: 'failed', warnings: ['a\nstatus=deployed\r\n'] });
    assert.deepEqual(outputs(result).split(/[\r\n]/), [
      'id=r',
      'status=failed',
      'commit=',
      `result=${JSON.stringify(result)}`,
      '',
    ]);
  });

  it('keeps an annotation on one line', () => {
    assert.equal(errorAnnotation('100%\r\n::notice::x'), '::error title=slipway::100%25%0D%0A::notice::x');
  });
});
