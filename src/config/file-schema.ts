// The sections of the configuration file. docs/configuration.md describes each.
import { z } from 'zod';
import { WHEN_VALID } from './fields.js';
import { argoSection } from './sections/argo.js';
import { authSection } from './sections/auth.js';
import { checksSection } from './sections/checks.js';
import { pipelinesSection, refuseUnknownNames } from './sections/pipelines.js';
import { registriesSection } from './sections/registries.js';
import { repositoriesSection } from './sections/repositories.js';

export const fileSchema = z
  .strictObject({
    argo: argoSection,
    repositories: repositoriesSection,
    registries: registriesSection,
    checks: checksSection,
    pipelines: pipelinesSection,
    auth: authSection,
  })
  .superRefine(refuseUnknownNames, WHEN_VALID)
  .meta({ title: 'slipway configuration', description: 'The file that SLIPWAY_CONFIG names.' });
