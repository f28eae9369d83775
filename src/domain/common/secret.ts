/** A secret setting. It is read at each use, so that rotating its file needs no restart. */
export type Secret = () => Promise<string>;

/** Several secrets that are all valid, as during a rotation. */
export type Secrets = () => Promise<string[]>;

/** A secret for a program that takes it only as a file, such as ssh. One that is `text` needs a temporary file. */
export type SecretFile = { kind: 'path'; path: string } | { kind: 'text'; read: Secret };
