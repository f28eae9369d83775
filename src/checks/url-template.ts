// Puts names into a URL so that they stay text, and lead to no host but one that the template describes.
import { isIP } from 'node:net';
import {
  fill,
  SAMPLE_VALUES,
  SubstitutionError,
  unfitValue,
  unknownSubstitutionIn,
  type Values,
  variablesIn,
} from './template.js';

const URL_PARTS = /^(https?:\/\/)([^/?#\\]+)(.*)$/is;
const LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i;

function partsOf(template: string): { scheme: string; authority: string; rest: string } {
  const [, scheme = '', authority = '', rest = ''] = URL_PARTS.exec(template) ?? [];
  return { scheme, authority, rest };
}

/** The words for the configuration file's mistake, if the template has one. They never quote it. */
export function urlTemplateMistake(template: string): string | undefined {
  const unknown = unknownSubstitutionIn(template);
  if (unknown) return unknown;
  if (partsOf(template).authority.includes('@')) return 'must not hold credentials: use token.';
  try {
    fillUrl(template, SAMPLE_VALUES);
    return undefined;
  } catch {
    return 'must be an http or https URL, with substitutions only in its host, path and query.';
  }
}

/** Whether a name can choose the host's domain, as in `http://${app}.${namespace}`. */
export function hasOpenDomain(template: string): boolean {
  const labels = partsOf(template)
    .authority.replace(/\.?(:\d*)?$/, '')
    .split('.');
  return variablesIn(labels.at(-1) ?? '').length > 0;
}

/** Throws a `SubstitutionError`. */
export function fillUrl(template: string, values: Values): URL {
  const parts = partsOf(template);
  const authority = fill(parts.authority, values, (value, variable) => {
    if (!LABEL.test(value)) throw unfitValue(variable, value, "its URL's host");
    return value;
  });
  const rest = fill(parts.rest, values, (value, variable) => {
    // A URL parser resolves these even when they are percent-encoded.
    if (value === '.' || value === '..') throw unfitValue(variable, value, 'its URL');
    return encodeURIComponent(value);
  });
  const text = parts.scheme + authority + rest;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // A host of nothing but digits is read as an IP address.
  const becameAddress = url && authority !== parts.authority && isIP(url.hostname) !== 0;
  if (!url || becameAddress) throw new SubstitutionError("has a URL whose host is no host's name once it is filled in");
  return url;
}
