// The `checks` section.
import { z } from 'zod';

export const checksSection = z.array(z.strictObject({ name: z.string() })).default([]);
