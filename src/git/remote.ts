// Git URLs and ref names: parsing them, and matching a URL against a prefix.

/** A repository's address, taken apart so strictly that git, curl and the server cannot read it another way. */
export interface Remote {
  protocol: 'http' | 'https' | 'ssh' | 'file';
  /** In lower case, with the port unless it is the protocol's own. */
  host: string;
  /** The SSH account. */
  user?: string;
  path: string[];
  /** What git is given. It holds no credentials. */
  url: string;
}

const HOST = String.raw`[a-z0-9_][\w.-]*|\[[0-9a-f:]+\]`;
const USER = String.raw`\w[\w.+-]*`;
const FORMS = [
  String.raw`(?<protocol>https?)://(?:[^/?#\\]*@)?(?<host>${HOST})(?::(?<port>\d+))?(?<path>/.*)?`,
  String.raw`(?<protocol>ssh)://(?:(?<user>${USER})@)?(?<host>${HOST})(?::(?<port>\d+))?(?<path>/.*)?`,
  String.raw`(?<protocol>file)://(?<path>/.*)`,
  String.raw`(?:(?<user>${USER})@)?(?<host>${HOST}):(?!//|:)(?<path>.*)`,
  String.raw`(?<user>${USER})@(?<host>${HOST})`,
].map((form) => new RegExp(`^${form}$`, 'i'));
const DEFAULT_PORTS = { http: '80', https: '443', ssh: '22', file: '' };

/** Nothing that a server could resolve or decode into another path: no dot segments, and no encoded `.`, `/`, `\` or `%`. */
const SEGMENT = /^(?!\.+$|-)(?:[\p{L}\p{N}_.~+@=,()-]|%(?![01]|2[ef5]|3b|5c|c[01])[0-9a-f]{2})+$/iu;

/** Continues a sentence about a prefix that `parseRemote` does not take. */
export const NOT_A_PREFIX =
  'is not the start of a git URL: give one such as https://github.com/acme or git@github.com:acme.';

export function parseRemote(text: string): Remote | undefined {
  const address = text.startsWith('/') ? `file://${text}` : text;
  const parts = FORMS.map((form) => form.exec(address)?.groups).find(Boolean);
  if (!parts) return undefined;
  const { user, port, path: written = '' } = parts;
  const protocol = (parts.protocol?.toLowerCase() ?? 'ssh') as Remote['protocol'];
  const path = written.split('/').filter(Boolean);
  if (!path.every((segment) => SEGMENT.test(segment))) return undefined;
  const host = (parts.host?.toLowerCase() ?? '') + (port && port !== DEFAULT_PORTS[protocol] ? `:${port}` : '');
  const authority = (user ? `${user}@` : '') + host;
  // In the scp form a path without a leading slash starts at the account's home, so that form is kept.
  const start = parts.protocol ? `${protocol}://${authority}/` : `${authority}:${written.startsWith('/') ? '/' : ''}`;
  return { protocol, host, user, path, url: start + path.join('/') };
}

const withoutSuffix = (segment: string | undefined): string | undefined => segment?.replace(/\.git$/, '');

/** Whether `remote` is `prefix` or lies below it, by whole host and whole path segments. */
export function isUnder(remote: Remote, prefix: Remote): boolean {
  const last = remote.path.length - 1;
  return (
    remote.protocol === prefix.protocol &&
    remote.host === prefix.host &&
    (prefix.user === undefined || remote.user === prefix.user) &&
    prefix.path.every((segment, i) =>
      i === last ? withoutSuffix(segment) === withoutSuffix(remote.path[i]) : segment === remote.path[i],
    )
  );
}

export function isSamePrefix(one: Remote, other: Remote): boolean {
  return isUnder(one, other) && isUnder(other, one);
}

// The rules of git-check-ref-format.
const BAD_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|^[-/]|[/.]$|^@?$/u;

export const isRefName = (name: string): boolean => !BAD_REF.test(name);
