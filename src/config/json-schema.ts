import { z } from 'zod';
import { fileSchema } from './file-schema.js';

/** The JSON Schema of the configuration file, in the draft that editors know best. */
export function configJsonSchema(): object {
  return z.toJSONSchema(fileSchema, { io: 'input', target: 'draft-7' });
}
