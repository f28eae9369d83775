// The `argo` section.
import { z } from 'zod';

export const argoSection = z.array(z.strictObject({ name: z.string() })).default([]);
