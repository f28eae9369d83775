import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { readConfig } from '../../../src/config.js';
import { type Json, output, PROJECT_ROOT, scratchDir, tool } from '../../support/index.js';

async function resolved(dotEnv: string): Promise<Record<string, Json>> {
  const cwd = scratchDir('compose');
  copyFileSync(`${PROJECT_ROOT}docker-compose.yml`, `${cwd}/docker-compose.yml`);
  writeFileSync(`${cwd}/.env`, dotEnv);
  return JSON.parse(await output(tool('docker-compose'), ['config', '--format=json'], { cwd, env: { HOME: cwd } }))
    .services;
}

describe('docker-compose.yml', () => {
  const settings =
    'ARGO_URL=https://argo.example.com\nARGO_TOKEN=t\nSLIPWAY_GIT_URL=https://git.example.com/\nSLIPWAY_GIT_USERNAME=ci\n';

  it('gives the worker settings that it accepts, and opens ports on loopback only', async () => {
    const services = await resolved(`${settings}POSTGRES_PASSWORD=chosen\n`);
    const config = readConfig(services.worker.environment);
    assert.equal(await config.databaseUrl?.(), 'postgres://slipway:chosen@postgres/slipway');
    assert.equal(config.git.username, 'ci');
    const ports = Object.values(services).flatMap((service) => service.ports ?? []);
    assert.deepEqual(
      ports.map(({ host_ip }) => host_ip),
      ['127.0.0.1', '127.0.0.1', '127.0.0.1'],
    );
  });

  it('takes a configuration file and its secrets in place of the git variables', async () => {
    const file = 'SLIPWAY_CONFIG=/etc/slipway/slipway.yaml\nGIT_TOKEN=from-variable\n';
    const { worker } = await resolved(`${settings.replace(/SLIPWAY_GIT.*\n/g, '')}${file}POSTGRES_PASSWORD=chosen\n`);
    const { source, target, read_only } = worker.volumes.find(({ type }: Json) => type === 'bind');
    mkdirSync(source);
    writeFileSync(`${source}/token`, 'from-file\n');
    const repositories = [
      { url: 'https://git.example.com/one', password: { env: 'GIT_TOKEN' } },
      { url: 'https://git.example.com/two', password: { file: 'token' } },
    ];
    writeFileSync(`${source}/slipway.yaml`, JSON.stringify({ repositories }));

    const config = readConfig({
      ...worker.environment,
      SLIPWAY_CONFIG: worker.environment.SLIPWAY_CONFIG.replace(target, source),
    });
    const passwords = await Promise.all(config.repositories.map((entry) => entry.password?.()));
    assert.deepEqual([passwords, read_only], [['from-variable', 'from-file'], true]);
  });

  it('has no default password', () => assert.rejects(resolved(settings), /POSTGRES_PASSWORD/));
});
