import type { Config } from '../config.js';
import type { Diagnosis } from '../domain/common/diagnosis.js';

export async function checkRegistries(_config: Config): Promise<Diagnosis[]> {
  return [];
}
