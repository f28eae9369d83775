// The `pipelines` section.
import { z } from 'zod';

export const pipelinesSection = z.array(z.strictObject({ name: z.string() })).default([]);
