import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { may } from '../../../src/auth/caller.js';
import { identify } from '../../../src/auth/identify.js';
import { createProviders } from '../../../src/auth/providers.js';
import { ReloadingConfig, settingsAtStart } from '../../../src/config/live.js';
import { scratchDir } from '../../support/index.js';

const listing = (...names: string[]): string =>
  `repositories:\n${names.map((name) => `  - url: https://git.example.com/${name}\n`).join('')}`;

function follow(folder = scratchDir('config'), prepare = (path: string) => writeFileSync(path, listing('a'))) {
  const path = `${folder}/slipway.yaml`;
  prepare(path);
  const errors: string[] = [];
  const ignore = (): void => {};
  const log = { debug: ignore, info: ignore, warn: ignore, error: ({ error }) => void errors.push(error) };
  const config = new ReloadingConfig({ SLIPWAY_CONFIG: path }, log);
  const namesIn = ({ repositories }): string => repositories.map(({ prefix }) => prefix.path[0]).join();
  const changes: string[] = [];
  const unsubscribe = config.onChange((changed) => changes.push(namesIn(changed)));
  /** Returns the repositories that are then in use. */
  function poll(times: number): string {
    for (let i = 0; i < times; i++) config.poll();
    return namesIn(config.current());
  }
  return { folder, path, config, errors, changes, unsubscribe, poll };
}

describe('reloading the configuration file', () => {
  it('takes up a change once, and an unchanged file never', () => {
    const { path, poll, changes, unsubscribe } = follow();
    assert.equal(poll(5), 'a');
    writeFileSync(path, listing('b'));
    assert.deepEqual([poll(2), poll(9), changes], ['b', 'b', ['b']]);
    unsubscribe();
    writeFileSync(path, '{}');
    assert.deepEqual([poll(2), changes], ['', ['b']]);
  });

  it('gives a running server the new `auth`, and keeps the last one through a mistake', async () => {
    const { path, config, poll, errors } = follow();
    const settings = { ...settingsAtStart(config), providers: createProviders() };
    const mayAnyoneRead = async () => may(await identify({}, settings), 'read', 'argocd/web');
    assert.equal(await mayAnyoneRead(), true);
    for (const anonymous of ['none', 'nobody']) {
      writeFileSync(path, `auth: {anonymous: ${anonymous}}`);
      poll(2);
      assert.equal(await mayAnyoneRead(), false, anonymous);
    }
    assert.match(errors.join(), /auth\.anonymous/);
  });

  it("follows an editor's rename", () => {
    const { path, poll, errors } = follow();
    renameSync(path, `${path}~`);
    assert.equal(poll(1), 'a');
    writeFileSync(`${path}.new`, listing('b'));
    renameSync(`${path}.new`, path);
    assert.deepEqual([poll(2), errors], ['b', []]);
  });

  it("follows the swap of a ConfigMap's symlink, also for a secret beside it", async () => {
    const folder = scratchDir('config');
    function publish(version: string): void {
      mkdirSync(`${folder}/..${version}`);
      writeFileSync(`${folder}/..${version}/slipway.yaml`, `${listing(version)}    password: {file: token}`);
      writeFileSync(`${folder}/..${version}/token`, version);
      symlinkSync(`..${version}`, `${folder}/..data_tmp`);
      renameSync(`${folder}/..data_tmp`, `${folder}/..data`);
    }
    const { poll, config } = follow(folder, () => {
      publish('a');
      for (const name of ['slipway.yaml', 'token']) symlinkSync(`..data/${name}`, `${folder}/${name}`);
    });
    publish('b');
    rmSync(`${folder}/..a`, { recursive: true });
    assert.equal(await config.current().repositories[0].password(), 'b');
    assert.equal(poll(2), 'b');
  });

  it('takes no part of a file that is being written, although it may be valid', () => {
    const { path, poll, changes, errors } = follow();
    for (const part of ['', 'reposi', listing('b'), listing('b', 'c')]) {
      writeFileSync(path, part);
      assert.equal(poll(1), 'a');
    }
    assert.deepEqual([poll(1), changes, errors], ['b,c', ['b,c'], []]);
  });

  const faults: [string, (path: string) => void, RegExp][] = [
    ['invalid', (path) => writeFileSync(path, `${listing('b')}    colour: red`), /line 3: repositories\[0\]\.colour/],
    ['empty', (path) => writeFileSync(path, ''), /is empty/],
    ['only a comment', (path) => writeFileSync(path, '# slipway\n'), /is empty/],
    ['missing', (path) => rmSync(path), /no such file/],
  ];
  for (const [name, spoil, message] of faults)
    it(`keeps the last valid file while it is ${name}, and logs that once each time`, () => {
      const { path, poll, errors, changes } = follow();
      for (const times of [1, 2]) {
        spoil(path);
        assert.deepEqual([poll(12), errors.length], ['a', times]);
        writeFileSync(path, listing('a'));
        poll(2);
      }
      assert.match(errors[0], message);
      assert.deepEqual(changes, []);
    });

  it('takes up a file once the secret that it names has arrived', () => {
    const { folder, path, poll, errors } = follow();
    writeFileSync(path, `${listing('b')}    password: {file: token}`);
    assert.equal(poll(8), 'a');
    writeFileSync(`${folder}/token`, 'here');
    assert.deepEqual([poll(3), errors.length], ['b', 1]);
  });

  it('tells every listener, although one of them fails', () => {
    const { path, poll, config, errors } = follow();
    let told = 0;
    config.onChange(() => assert.fail('broken'));
    config.onChange(() => told++);
    writeFileSync(path, listing('b'));
    assert.deepEqual([poll(8), told, errors], ['b', 1, ['broken']]);
  });
});
