// What a soak run does and when, from its seed alone.
import { STAGES } from '../rig/services.js';

export const FAULTS = [
  'kill-worker',
  'kill-both-workers',
  'terminate-worker',
  'freeze-worker',
  'stall-temporal',
  'stall-api-server',
  'stall-argo',
  'stall-git',
  'restart-postgres',
] as const;

/** Times are seconds from the start. */
export interface Fault {
  at: number;
  kind: (typeof FAULTS)[number];
  seconds: number;
  worker: 0 | 1;
}

export interface Deploy {
  at: number;
  id: string;
  app: string;
  /** No other deploy has it. */
  tag: string;
  isGood: boolean;
  rollback: boolean;
  cancel?: { after: number; rollback: boolean };
  /** Set for an app whose branch is protected. */
  pullRequest?: 'merge';
}

export interface Release extends Omit<Deploy, 'app' | 'rollback' | 'pullRequest'> {
  service: string;
  /** What a person does, this long after it has asked for approval. */
  decision: { after: number; action: 'approve' | 'reject' };
}

/** A `slipway rollback` of an app of a pipeline. */
export interface Rollback {
  at: number;
  id: string;
  app: string;
}

export interface Plan {
  deploys: Deploy[];
  releases: Release[];
  rollbacks: Rollback[];
  /** One at a time. */
  faults: Fault[];
  outsidePushes: { at: number; app: string }[];
}

/** Numbers in [0, 1), from a linear congruential generator. */
function randomFrom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => ((state = Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** `reviewed` are the apps that are written through pull requests. */
export function planSoak(
  seed: number,
  seconds: number,
  apps: string[],
  services: string[] = [],
  reviewed: string[] = [],
): Plan {
  const random = randomFrom(seed);
  const between = (low: number, high: number): number => low + random() * (high - low);
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)] as T;
  const plan: Plan = { deploys: [], releases: [], rollbacks: [], faults: [], outsidePushes: [] };

  function planDeploys(targets: string[], longestPause: number, fields: Pick<Deploy, 'pullRequest'> = {}): void {
    let last: Deploy | undefined;
    for (let at = 0; at < seconds && targets.length > 0;) {
      // Some start within a second of the last deploy, in the same app, to race it.
      const raced = last && random() < 0.25 ? last.app : undefined;
      at += between(0, raced ? 1 : longestPause);
      const ending = pick(['', '', '', '-slow3', '-hiccup', '-crash', '-oom']);
      const id = `soak-${plan.deploys.length}`;
      last = {
        at,
        id,
        app: raced ?? pick(targets),
        tag: `${id}${ending}`,
        isGood: ending !== '-crash' && ending !== '-oom',
        rollback: random() < 0.5,
        ...(random() < 0.1 && { cancel: { after: between(0, 3), rollback: random() < 0.5 } }),
        ...fields,
      };
      plan.deploys.push(last);
    }
  }
  planDeploys(apps, 6);

  // Drawn without replacement, so that a run meets every kind before it meets one twice.
  let remainingKinds: Fault['kind'][] = [];
  for (let at = between(2, 6); at < seconds;) {
    if (!remainingKinds.length) remainingKinds = [...FAULTS];
    const fault: Fault = { at, kind: pick(remainingKinds), seconds: between(2, 15), worker: pick([0, 1] as const) };
    remainingKinds = remainingKinds.filter((kind) => kind !== fault.kind);
    plan.faults.push(fault);
    at += fault.seconds + between(3, 10);
  }

  for (let at = between(0, 3); at < seconds; at += between(0, 4)) plan.outsidePushes.push({ at, app: pick(apps) });

  for (const service of services) {
    // Some start right after the last one, to race it. The longer pauses let one get through every stage.
    for (let at = between(0, 5); at < seconds; at += random() < 0.3 ? between(0, 2) : between(5, 40)) {
      const ending = pick(['', '', '', '', '-slow3', '-crash']);
      const id = `release-${plan.releases.length}`;
      plan.releases.push({
        at,
        id,
        service,
        tag: `${id}${ending}`,
        isGood: ending !== '-crash',
        decision: { after: between(0, 8), action: random() < 0.8 ? 'approve' : 'reject' },
        ...(random() < 0.15 && { cancel: { after: between(0, 10), rollback: random() < 0.5 } }),
      });
    }
    for (let at = between(15, 90); at < seconds; at += between(30, 120))
      plan.rollbacks.push({ at, id: `rollback-${plan.rollbacks.length}`, app: `${service}-${pick(STAGES)}` });
  }
  planDeploys(reviewed, 30, { pullRequest: 'merge' });
  return plan;
}
