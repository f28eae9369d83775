// The WWW-Authenticate header, as RFC 9110 defines it.

export interface Challenge {
  /** In lower case, like the names of `parameters`. */
  scheme: string;
  parameters: Map<string, string>;
}

/** A scheme, or `name=value`. A comma separates both parameters and challenges, and may stand in a quoted value. */
const ITEM = /([\w!#$%&'*+.^`|~-]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** One header may hold several challenges. */
export function parseChallenges(header: string): Challenge[] {
  const challenges: Challenge[] = [];
  for (const [, name = '', quotedValue, bareValue] of header.matchAll(ITEM)) {
    const value = quotedValue?.replace(/\\(.)/g, '$1') ?? bareValue;
    if (value === undefined) challenges.push({ scheme: name.toLowerCase(), parameters: new Map() });
    else challenges.at(-1)?.parameters.set(name.toLowerCase(), value);
  }
  return challenges;
}
