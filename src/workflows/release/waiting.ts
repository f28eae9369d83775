// What a release waits for before a stage. A wait holds one timer at most, and no activity.
import { backoff, MINUTE, SECOND } from '../../domain/common/duration.js';
import { approvalStateOf } from '../../domain/release/approval.js';
import { endWith, type Gate, type ReleaseEnd } from '../../domain/release/gate.js';
import type { ApprovalRule } from '../../domain/release/pipeline.js';
import { tagsToWatch } from '../../domain/release/withdrawal.js';
import { heartbeating, localThenRemote } from './activities.js';
import type { ReleaseRun } from './run.js';
import { type HeldTurn, takeTurn } from './turn.js';

/** A turn that the ledger shows as free is about to be given up, or has only just been taken. */
const FIRST_TURN_RETRY = 200;
const MAX_TURN_RETRY = MINUTE;

export async function checkGate({ status, interruptions }: ReleaseRun, stage: string): Promise<Gate> {
  interruptions.isWoken = false;
  const gate = await interruptions.interruptible(() =>
    localThenRemote((activities) => activities.checkGate(status.result, stage)),
  );
  return interruptions.outcome ? endWith(interruptions.outcome) : gate;
}

/** Undefined once the stage has its approvals. */
export async function awaitApproval(
  run: ReleaseRun,
  name: string,
  rule: ApprovalRule,
): Promise<ReleaseEnd | undefined> {
  const { status, interruptions, decisions } = run;
  const deadline = Date.now() + rule.timeout;
  status.updateStage(name, { status: 'awaiting-approval', approveBy: new Date(deadline).toISOString() });
  decisions.openFor(name, rule);
  // Before the ledger shows the wait, with which even a withdrawn or cancelled release would supersede an older one.
  const arrival = await checkGate(run, name);
  if (arrival.kind === 'ended') return arrival;

  for (let isFirstRound = true; ; isFirstRound = false) {
    await status.report();
    const gate = isFirstRound || interruptions.isWoken ? await checkGate(run, name) : undefined;
    if (gate?.kind === 'ended') return gate;
    if (interruptions.outcome) return endWith(interruptions.outcome);

    const state = approvalStateOf({ stage: status.stage(name), rule }, Date.now());
    if (state.kind === 'ended') return state;
    if (state.kind === 'approved') break;
    if (isFirstRound) await status.notify('awaiting-approval', name);
    await interruptions.sleep(deadline);
  }
  status.updateStage(name, { status: 'waiting', approveBy: undefined });
  return undefined;
}

/** Whether the stage showed something else before. */
async function showWaiting({ status }: ReleaseRun, name: string, waitingFor: string): Promise<boolean> {
  const stage = status.stage(name);
  const isNew = stage.status !== 'waiting' || stage.waitingFor !== waitingFor;
  if (isNew) status.updateStage(name, { status: 'waiting', waitingFor });
  await status.report();
  return isNew;
}

async function checkTags({ status, interruptions }: ReleaseRun): Promise<ReleaseEnd | undefined> {
  const tags = tagsToWatch(status.result);
  if (tags.length === 0) return undefined;
  const answer = await interruptions.interruptible(() => heartbeating('Check that no tag has moved').checkTags(tags));
  if (answer.kind === 'ended') return answer;
  status.update({ warnings: answer.warnings });
  return undefined;
}

/** A worker whose clock is behind Temporal's still sees a lock that has ended, which must not make the release spin. */
function nextLook(lockedUntil: string | undefined): number | undefined {
  return lockedUntil ? Math.max(Date.parse(lockedUntil), Date.now() + SECOND) : undefined;
}

/** Waits until no lock holds and no other release has the stage. */
export async function awaitTurn(run: ReleaseRun, name: string): Promise<HeldTurn | ReleaseEnd> {
  const { status, interruptions } = run;
  let refusedTurns = 0;
  for (;;) {
    const gate = await checkGate(run, name);
    if (gate.kind === 'ended') return gate;
    if (gate.kind === 'closed') {
      // Only a release that the ledger shows as waiting is woken, so it looks once more after it has said so.
      const isNew = await showWaiting(run, name, gate.waitingFor);
      if (!isNew) await interruptions.sleep(nextLook(gate.until));
      continue;
    }
    const moved = await checkTags(run);
    if (moved) return moved;

    const turn = await takeTurn(status.result.service, name);
    if (turn) {
      // Another release may have come and gone since the last look.
      if ((await checkGate(run, name)).kind === 'open') return turn;
      turn.leave();
    } else {
      await showWaiting(run, name, `Another release has the turn in ${name}`);
      await interruptions.sleep(Date.now() + backoff(++refusedTurns, FIRST_TURN_RETRY, MAX_TURN_RETRY));
    }
  }
}
