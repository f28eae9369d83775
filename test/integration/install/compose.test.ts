import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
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

  it('has no default password', () => assert.rejects(resolved(settings), /POSTGRES_PASSWORD/));
});
