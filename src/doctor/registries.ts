import type { Config } from '../config.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';
import { messageOf } from '../domain/common/errors.js';
import type { Access } from '../registry/client.js';
import { createRegistries } from '../registry/registries.js';
import { check, silentLog } from './check.js';

const FINDINGS: Record<Access, string> = {
  open: 'answers, and asks for no credentials',
  anonymous: 'answers; without credentials, only its public images can be looked up',
  'logged-in': 'accepts the credentials',
};

export function checkRegistries({ registries: entries }: Pick<Config, 'registries'>): Promise<Diagnosis[]> {
  const registries = createRegistries(() => entries, silentLog);
  const diagnoses = entries.map((entry) =>
    check('registry', async () => {
      const access = await registries.checkAccess(entry).catch((error: unknown) => {
        throw new Error(`${entry.host}: ${messageOf(error)}`);
      });
      return `${entry.host} ${FINDINGS[access]}`;
    }),
  );
  return Promise.all(diagnoses);
}
