// Reading Argo CD's record of a sync.
import { type Application, type OperationState, revisionsOf, type SyncedResource } from '../common/application.js';

/** A dry run says nothing about what is live. */
export function operationOf({ status }: Application): OperationState | undefined {
  return status?.operationState?.operation?.sync?.dryRun ? undefined : status?.operationState;
}

/** Each retry clears `syncResult`, but keeps the revision that was asked for. */
export function revisionsOfOperation(operation: OperationState): string[] {
  const applied = revisionsOf(operation.syncResult);
  return applied.length > 0 ? applied : revisionsOf(operation.operation?.sync);
}

/** Tells one operation from the next. */
export function operationKey(operation: OperationState | undefined): string {
  return operation ? `${operation.startedAt} ${revisionsOfOperation(operation).join()}` : '';
}

export const isRunning = ({ phase }: OperationState): boolean => phase === 'Running' || phase === 'Terminating';
export const hasFailed = ({ phase }: OperationState): boolean => phase === 'Failed' || phase === 'Error';

export const resourcesOf = (operation: OperationState | undefined): SyncedResource[] =>
  operation?.syncResult?.resources ?? [];
export const imagesOf = (resources: SyncedResource[]): string[] => resources.flatMap(({ images }) => images ?? []);

export function runningHook(operation: OperationState): SyncedResource | undefined {
  return resourcesOf(operation).find(
    ({ hookType, hookPhase }) => hookType && (hookPhase === 'Running' || hookPhase === 'Terminating'),
  );
}

export function failedResources(operation: OperationState): SyncedResource[] {
  return resourcesOf(operation).filter(
    ({ status, hookPhase }) => status === 'SyncFailed' || hookPhase === 'Failed' || hookPhase === 'Error',
  );
}

/** Whether the operation is of the revision that the app was last compared to. */
export function isOfComparedRevision({ status }: Application, operation: OperationState): boolean {
  return revisionsOfOperation(operation).join() === revisionsOf(status?.sync).join();
}

/** A self-healing sync is selective: it lists the resources that drifted. */
export function skipsHooks({ operation }: OperationState): boolean {
  return Boolean(operation?.sync?.resources?.length) || operation?.sync?.syncStrategy?.apply !== undefined;
}

/** Undefined unless a hook shows, or a full sync has succeeded without any. */
export function hasHooks(app: Application): boolean | undefined {
  const operation = operationOf(app);
  if (app.status?.resources?.some(({ hook }) => hook) || resourcesOf(operation).some(({ hookType }) => hookType))
    return true;
  return operation?.phase === 'Succeeded' && !skipsHooks(operation) ? false : undefined;
}
