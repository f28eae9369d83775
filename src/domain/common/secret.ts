/** A secret setting, read anew at each use so that rotating its file needs no restart. */
export type Secret = () => Promise<string>;

/** Several secrets that are all valid, as during a rotation. */
export type Secrets = () => Promise<string[]>;
