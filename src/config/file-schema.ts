// The sections of the configuration file. docs/configuration.md describes each.
import { z } from 'zod';
import { repositoriesSection } from './sections/repositories.js';

export const fileSchema = z
  .strictObject({
    repositories: repositoriesSection,
  })
  .meta({ title: 'slipway configuration', description: 'The file that SLIPWAY_CONFIG names.' });
