import { MAX_TEXT } from '../common/validation.js';

/** Who did something. `author` is what the caller says, and `subject` what its credential proves. */
export interface Actor {
  author?: string;
  subject?: string;
}

/** The subject comes first, where a long author cannot push it out. */
export function describeActor({ author, subject }: Actor): string | undefined {
  if (subject && author && author !== subject) return `${subject} (${author})`.slice(0, MAX_TEXT);
  return subject ?? author;
}

export const nameOfActor = (actor: Actor): string => describeActor(actor) ?? 'an unnamed caller';
