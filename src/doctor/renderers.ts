import type { Diagnosis } from '../domain/common/diagnosis.js';
import { runJob } from '../render/job.js';
import { check } from './check.js';

const VERSION_COMMANDS = { helm: ['version', '--short'], kustomize: ['version'] };

/** A missing program is no failure, since slipway deploys without it. */
export function checkRenderers(): Promise<Diagnosis[]> {
  const diagnoses = (['helm', 'kustomize'] as const).map((program) =>
    check(program, async () => {
      const commands = [VERSION_COMMANDS[program]];
      const result = await runJob({ program, files: new Map(), links: new Map(), directory: '', commands });
      if (result.kind === 'printed') return result.output.trim();
      return `not usable (${result.reason}): install it, or the edits of apps that use it are pushed unchecked`;
    }),
  );
  return Promise.all(diagnoses);
}
