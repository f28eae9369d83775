// The `registries` section.
import { z } from 'zod';

export const registriesSection = z.array(z.strictObject({ host: z.string() })).default([]);
