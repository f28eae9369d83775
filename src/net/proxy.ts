// Which proxy a URL is reached through. The variables are read as Go reads them, and so as kubectl and argocd do.
import { BlockList, isIP, isIPv6 } from 'node:net';
import { unescape } from 'node:querystring';
import { UsageError } from '../domain/common/errors.js';

export type Env = Record<string, string | undefined>;

export interface Proxy {
  /** Without the credentials, so it may be shown. */
  url: URL;
  login?: { username: string; password: string };
  /** The variable or kubeconfig key that names it. */
  setting: string;
}

export const KUBECONFIG_PROXY_SETTING = "the kubeconfig's proxy-url";

const PROXY_PROTOCOL = /^(https?|socks|socks4a?|socks5h?):$/;
/** No proxy outside can reach this machine, or a Service of the worker's own cluster. */
const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1', '.svc', '.cluster.local'];

/** Undefined for a direct connection. Throws a `UsageError` if the variable that applies is malformed. */
export function proxyFor(target: URL, env: Env): Proxy | undefined {
  const upperCase = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const setting = [upperCase, upperCase.toLowerCase()].find((name) => env[name]?.trim());
  if (!setting) return undefined;

  // Go prefers NO_PROXY and git no_proxy, so a host in either is one that somebody reaches directly.
  const noProxy = `${env.NO_PROXY ?? ''},${env.no_proxy ?? ''}`.toLowerCase().split(/[\s,]+/);
  const ownApiServer = env.KUBERNETES_SERVICE_HOST?.toLowerCase() ?? '';
  const isExempt = [...NEVER_PROXIED, ownApiServer, ...noProxy].some((entry) => matchesEntry(target, entry));
  return isExempt ? undefined : parseProxy(setting, env[setting] ?? '');
}

/** `text` is a URL or `host:port`. It may hold a password, so the error does not quote it. */
export function parseProxy(setting: string, text: string): Proxy {
  const withScheme = text.includes('://') ? text.trim() : `http://${text.trim()}`;
  const parsed = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  // An unescaped `/`, `?` or `#` in the password ends the authority early, and the login is then taken for the host.
  const hasStrayLogin = parsed && `${parsed.pathname}${parsed.search}${parsed.hash}`.includes('@');
  if (!parsed?.hostname || !PROXY_PROTOCOL.test(parsed.protocol) || hasStrayLogin) {
    throw new UsageError(
      `Set ${setting} to an http://, https:// or socks5:// URL, with any special character of its password percent-encoded.`,
    );
  }
  const login = { username: unescape(parsed.username), password: unescape(parsed.password) };
  const url = new URL(`${parsed.protocol}//${parsed.host}`);
  return { url, setting, ...((login.username || login.password) && { login }) };
}

/** The sentence, with a space before it, that ends the message of a failure that `proxy` may have caused. */
export function proxyAdvice(proxy: Proxy | undefined, host: string): string {
  if (!proxy) return '';
  const { url, setting } = proxy;
  const remedy = setting === KUBECONFIG_PROXY_SETTING ? 'remove that key' : `add ${host} to NO_PROXY`;
  return ` The request went through the proxy ${url.protocol}//${url.host}, from ${setting}: to connect directly, ${remedy}.`;
}

/** A URL's host name or address, an IPv6 address without its brackets. */
export function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[(.*)\]$/, '$1');
}

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === 'https:' ? 443 : 80));
}

/** An entry of NO_PROXY is `*`, a CIDR range, or an address or domain with an optional port. */
function matchesEntry(target: URL, entry: string): boolean {
  if (entry === '*') return true;
  const targetHost = bareHost(target);
  const [, network, prefixLength] = /^\[?([^/\]]+)\]?\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInRange(targetHost, network, Number(prefixLength));

  const { host, port } = splitHostAndPort(entry);
  if (port !== undefined && port !== portOf(target)) return false;
  return isIP(host) ? isInRange(targetHost, host, bitsOf(host)) : isInDomain(targetHost, host);
}

function splitHostAndPort(entry: string): { host: string; port?: number } {
  if (isIPv6(entry)) return { host: entry };
  const [, host = '', port] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  return { host, port: port === undefined ? undefined : Number(port) };
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
const bitsOf = (address: string): number => (isIPv6(address) ? 128 : 32);

/** False for a host name, which is never resolved for this, and for a malformed range. */
function isInRange(host: string, network: string, prefixLength: number): boolean {
  const isValidRange = isIP(network) > 0 && prefixLength <= bitsOf(network);
  if (!isValidRange || !isIP(host)) return false;
  const range = new BlockList();
  range.addSubnet(network, prefixLength, familyOf(network));
  return range.check(host, familyOf(host));
}

/** As with curl, and so with git, `.example.com` covers `example.com` itself too. */
function isInDomain(host: string, entry: string): boolean {
  const domain = entry.replace(/^\*?\./, '').replace(/\.$/, '');
  if (!domain || isIP(host)) return false;
  return `.${host.replace(/\.$/, '')}`.endsWith(`.${domain}`);
}
