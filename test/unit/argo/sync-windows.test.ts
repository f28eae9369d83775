import assert from 'node:assert/strict';
import { closedAt, type SyncWindow } from '../../../src/argo/sync-windows.js';

const MONDAY_0930_UTC = Date.parse('2026-03-02T09:30:00Z');
const app = {
  metadata: { name: 'checkout', namespace: 'argocd' },
  spec: { destination: { server: 'https://prod.example.com', namespace: 'shop' } },
};
const deny = (fields: Partial<SyncWindow> = {}): SyncWindow => ({
  kind: 'deny',
  schedule: '0 9 * * *',
  duration: '1h',
  applications: ['*'],
  ...fields,
});
const allow = (fields: Partial<SyncWindow> = {}): SyncWindow => deny({ kind: 'allow', ...fields });
const tonight = { schedule: '0 22 * * *' };

describe('sync windows', () => {
  const cases: [string, SyncWindow[], 'none' | 'auto' | 'auto manual'][] = [
    ['no window', [], 'none'],
    ['an active deny', [deny()], 'auto manual'],
    ['an active deny with manualSync', [deny({ manualSync: true })], 'auto'],
    ['two denies, one without manualSync', [deny({ manualSync: true }), deny()], 'auto manual'],
    ['a deny that has ended', [deny({ duration: '29m' })], 'none'],
    ['a deny within an allow', [allow(), deny()], 'auto manual'],
    ['a deny with manualSync outside an allow', [allow(tonight), deny({ manualSync: true })], 'auto'],
    ['one active allow of two', [allow(tonight), allow()], 'none'],
    ['an allow that is not active', [allow(tonight)], 'auto manual'],
    ['the same with manualSync', [allow({ ...tonight, manualSync: true })], 'auto'],
    ['a weekend that lasts into Monday', [deny({ schedule: '0 18 * * FRI', duration: '63.75h' })], 'auto manual'],
    ['a day of the month or of the week', [deny({ schedule: '0 9 15 * 1' })], 'auto manual'],
    ['a question mark and a step', [deny({ schedule: '0 1/4 ? * *', duration: '30m30s' })], 'auto manual'],
    ['another time zone', [deny({ timeZone: 'Asia/Tokyo' })], 'none'],
    ['the hour of that zone', [deny({ timeZone: 'Asia/Tokyo', schedule: '0 18 * * *' })], 'auto manual'],
    ['an unknown zone, which is UTC', [deny({ timeZone: 'Mars/Olympus' })], 'auto manual'],
    ['a day that never comes', [deny({ schedule: '0 9 30 2 *' })], 'none'],
    ['a broken schedule', [allow({ schedule: 'soon', manualSync: true })], 'auto manual'],
    ['a broken duration', [allow({ duration: '1d' })], 'auto manual'],
    ['another app', [deny({ applications: ['cart-*', ''] })], 'none'],
    ['a window that names nothing', [deny({ applications: [] })], 'none'],
    ['another app or this namespace', [deny({ applications: ['cart'], namespaces: ['{shop,bank}'] })], 'auto manual'],
    [
      'another app and this namespace',
      [deny({ applications: ['cart'], namespaces: ['shop'], andOperator: true })],
      'none',
    ],
    ['this app and this cluster', [deny({ clusters: ['*prod*'], andOperator: true })], 'auto manual'],
  ];
  for (const [name, windows, blocked] of cases) {
    it(`${name}: blocks ${blocked}`, () => {
      const kinds = (['auto', 'manual'] as const).filter((kind) => closedAt(MONDAY_0930_UTC, windows, app, kind));
      assert.equal(kinds.join(' ') || 'none', blocked);
    });
  }
});
