// `slipway releases`: services by stages, and below that the releases that run or wait.
import { splitImage } from '../domain/common/image.js';
import type { BoardEntry, BoardStage, ServiceBoard } from '../domain/release/board.js';
import { describeActor } from '../domain/rollout/actor.js';
import { table } from './terminal.js';

const DIGEST_LENGTH = 'sha256:'.length + 12;

function versionOf({ images }: BoardEntry): string {
  const versions = images.map(splitImage).map(({ tag, digest }) => tag ?? digest?.slice(0, DIGEST_LENGTH));
  return [...new Set(versions)].join('+');
}

/** As in `1.4.1 (1.4.2 awaiting-approval)`. */
function cellOf({ passed, latest, waiting }: BoardStage): string {
  const newer = [...(latest ? [latest] : []), ...waiting].map((entry) => `${versionOf(entry)} ${entry.status}`);
  const current = passed ? versionOf(passed) : '-';
  return newer.length > 0 ? `${current} (${newer.join(', ')})` : current;
}

/** Services with the same stages share a table. */
function stageTables(board: ServiceBoard[]): string[] {
  const namesOf = ({ stages }: ServiceBoard): string => stages.map(({ name }) => name).join(' ');
  return [...new Set(board.map(namesOf))].map((names) => {
    const rows = board
      .filter((row) => namesOf(row) === names)
      .map(({ service, stages }) => [service, ...stages.map(cellOf)]);
    return table(['SERVICE', ...names.toUpperCase().split(' ')], rows, '');
  });
}

function stateOf({ status, approvals, approvalsNeeded, waitingFor }: BoardEntry): string {
  if (status === 'awaiting-approval') return `${status} (${approvals} of ${approvalsNeeded})`;
  return waitingFor ? `${status} for ${waitingFor}` : status;
}

function openRows({ service, stages }: ServiceBoard): string[][] {
  return stages.flatMap(({ name, latest, waiting }) =>
    [...(latest ? [latest] : []), ...waiting].map((entry) => [
      entry.id,
      service,
      name,
      versionOf(entry),
      describeActor(entry) ?? '',
      stateOf(entry),
    ]),
  );
}

export function releasesTable(board: ServiceBoard[]): string {
  if (board.length === 0) return 'No releases.';
  const open = table(['RELEASE', 'SERVICE', 'STAGE', 'VERSION', 'AUTHOR', 'STATUS'], board.flatMap(openRows), '');
  return [...stageTables(board), open].filter(Boolean).join('\n\n');
}
