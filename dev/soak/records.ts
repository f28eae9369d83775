// What the ledger and Temporal have kept of each rollout and release.
import { writeFileSync } from 'node:fs';
import type { ReleaseResult, RolloutResult } from '../../src/client.js';
import { temporalClient, temporalSettings } from '../../src/client/temporal-connection.js';
import { readableJson } from '../history-folder.js';
import { until } from '../rig/wait.js';
import type { World } from '../rig/world.js';
import type { Rollout } from './invariants.js';
import type { Deploy } from './plan.js';
import type { RecordedRelease } from './release-invariants.js';
import type { PlayedRelease } from './release-load.js';

/** Adds each one's ledger row and history, and saves both in the world's folder, which is searched for secrets. */
export async function withRecords(
  world: World,
  deploys: [Deploy, RolloutResult][],
  played: PlayedRelease[],
): Promise<{ rollouts: Rollout[]; releases: RecordedRelease[] }> {
  const temporal = temporalClient(temporalSettings(world.clientEnv));

  async function recordsOf<Row extends { id: string; finishedAt?: string }>(id: string, listPath: string) {
    // A last status write that failed is tried again after the verdict.
    const inLedger = await until<Row>('the ledger', async () => {
      const rows: Row[] = (await world.http('GET', `${listPath}&limit=1000`)).json;
      return rows.find((row) => row.id === id && row.finishedAt);
    }).catch(() => undefined);
    const events = (await temporal.workflow.getHandle(id).fetchHistory()).events ?? [];
    writeFileSync(`${world.dir}/${id}.json`, readableJson({ inLedger, events }));
    return { inLedger, historyEvents: events.length };
  }

  const rollouts: Rollout[] = [];
  for (const [planned, result] of deploys) {
    const records = await recordsOf<RolloutResult>(planned.id, `/api/v1/rollouts?app=${planned.app}`);
    rollouts.push({ planned, result, ...records });
  }
  const releases: RecordedRelease[] = [];
  for (const release of played) {
    const { id, service } = release.planned;
    releases.push({ ...release, ...(await recordsOf<ReleaseResult>(id, `/api/v1/releases?service=${service}`)) });
  }
  return { rollouts, releases };
}
