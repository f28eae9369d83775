// An entry of the configuration file's `checks`.
import type { Secret } from '../domain/common/secret.js';
import type { CheckSchedule } from '../domain/judge/checks.js';

/** At least one is set. A value that equals a bound passes. */
export interface Bounds {
  min?: number;
  max?: number;
}

/** `url` and `query` may hold substitutions. */
export interface PrometheusProbe extends Bounds {
  kind: 'prometheus';
  url: string;
  query: string;
  token?: Secret;
}

export interface HttpProbe {
  kind: 'http';
  url: string;
  token?: Secret;
}

export interface CheckEntry extends CheckSchedule {
  name: string;
  probe: PrometheusProbe | HttpProbe;
}
