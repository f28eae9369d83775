// Fetches the standalone CLI from a worker, if it may be trusted. docs/installing.md has the rules.
import { createHash } from 'node:crypto';

const TIMEOUT_MS = 15_000;
/** Many times the real size. */
const MAX_BYTES = 5_000_000;

const isLoopback = ({ hostname }) => /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(hostname);

/** A reason holds nothing that the server or the URL says: the runner obeys commands in a log, and a URL may hold a password. */
const unavailable = (why) => ({ kind: 'unavailable', why });

/** Why code from `workerUrl` must not be run, if it must not. */
export function whyNotTrusted(workerUrl, checksums, env) {
  if (!/^https?:\/\/[^@?#]+$/i.test(workerUrl) || !URL.canParse(workerUrl)) return "the url is not a worker's address";
  const url = new URL(workerUrl);
  if (checksums.length > 0 || isLoopback(url)) return undefined;
  if (url.protocol !== 'https:') return 'the url is not https, and the input cli-sha256 is not given';
  if (env.NODE_TLS_REJECT_UNAUTHORIZED === '0')
    return 'NODE_TLS_REJECT_UNAUTHORIZED turns off the check of certificates';
  return undefined;
}

async function fetchCli(workerUrl) {
  const url = `${workerUrl.replace(/\/+$/, '')}/cli/slipway.cjs`;
  const { status, headers, body } = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) });
  // A proxy's login page is a 200 too, but lacks the `slipway-version` header.
  if (
    status !== 200 ||
    !headers.has('slipway-version') ||
    !headers.get('content-type')?.startsWith('text/javascript')
  ) {
    await body?.cancel();
    return unavailable(`the url answered HTTP ${status} without the CLI, as an older worker or a proxy does`);
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_BYTES) return unavailable(`the url answered with more than ${MAX_BYTES} bytes`);
    chunks.push(chunk);
  }
  return { kind: 'downloaded', code: Buffer.concat(chunks) };
}

/** `downloaded` with its `code` and `checksum`; `mismatch` if that is none of `checksums`; or `unavailable`, and `why`. */
export async function downloadCli(workerUrl, checksums, env = process.env) {
  const distrust = whyNotTrusted(workerUrl, checksums, env);
  if (distrust) return unavailable(distrust);
  const fetched = await fetchCli(workerUrl).catch((error) =>
    unavailable(`the download failed (${error.cause?.code ?? error.name})`),
  );
  if (fetched.kind !== 'downloaded') return fetched;
  const checksum = createHash('sha256').update(fetched.code).digest('hex');
  return checksums.length === 0 || checksums.includes(checksum)
    ? { ...fetched, checksum }
    : { kind: 'mismatch', checksum };
}
