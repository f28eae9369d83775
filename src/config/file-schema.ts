// The sections of the configuration file. docs/configuration.md describes each.
import { z } from 'zod';
import { argoSection } from './sections/argo.js';
import { checksSection } from './sections/checks.js';
import { pipelinesSection } from './sections/pipelines.js';
import { registriesSection } from './sections/registries.js';
import { repositoriesSection } from './sections/repositories.js';

export const fileSchema = z
  .strictObject({
    argo: argoSection,
    repositories: repositoriesSection,
    registries: registriesSection,
    checks: checksSection,
    pipelines: pipelinesSection,
  })
  .meta({ title: 'slipway configuration', description: 'The file that SLIPWAY_CONFIG names.' });
