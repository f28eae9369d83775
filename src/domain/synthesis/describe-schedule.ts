import { compositionId } from './resources.js';
import type { Schedule } from './schedule.js';

const MAX_LINES = 5;
const MAX_TEXT_LENGTH = 200;

/** A code span, since a lock's reason is anyone's text. */
const codeSpan = (text: string): string => `\`${text.slice(0, MAX_TEXT_LENGTH).replaceAll('`', "'")}\``;

function section<T>(title: string, items: T[], lineOf: (item: T) => string): string {
  const lines = items.slice(0, MAX_LINES).map((item) => `- ${lineOf(item)}`);
  return [`**${title}: ${items.length}**`, ...lines].join('\n');
}

function describeOp({ composition, reason, waitingFor }: Schedule['pending'][number]): string {
  const op = `${codeSpan(compositionId(composition))} ${reason}`;
  return waitingFor ? `${op}, waits for ${codeSpan(waitingFor)}` : op;
}

/** Markdown of a bounded size, for the Temporal UI. */
export function describeSchedule({ rendering, pending, gates }: Schedule): string {
  const halted = gates.filter((gate) => gate.halted).map(({ synthesizer }) => synthesizer.metadata.name);
  return [
    section('In flight', rendering, (composition) => codeSpan(compositionId(composition))),
    section('Next', pending, describeOp),
    ...(halted.length > 0 ? [section('Halted', halted, codeSpan)] : []),
  ].join('\n\n');
}

/** In place of `describeSchedule`, while the scheduler cannot see the cluster. */
export const describePause = (why: string): string => `**Paused** ${codeSpan(why)}`;
