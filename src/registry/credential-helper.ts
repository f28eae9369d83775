// A Docker credential helper: `docker-credential-NAME get` reads a host on stdin, and prints its credentials as JSON.
import { execFile, type ExecFileException } from 'node:child_process';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { formatDuration, MINUTE, SECOND } from '../domain/common/duration.js';
import type { Env } from '../net/proxy.js';
import { type Login, RegistryError } from './types.js';

const TIMEOUT_MS = 8 * SECOND;
const MAX_OUTPUT_KILOBYTES = 64;
/** A helper does not say when its answer expires. The clouds' tokens last an hour or more. */
const KEEP_LOGIN_MS = 5 * MINUTE;
/** The name under which Docker stores Docker Hub's credentials. */
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';
const NOT_FOUND = 'credentials not found in native keychain';

const helperOutput = z.object({ Username: z.string(), Secret: z.string().min(1) });

/** No error quotes the helper's output, on either stream, since it may hold the secret. */
export class CredentialHelper {
  private readonly program: string;
  private readonly server: string;
  /** Callers that ask at once share one run. */
  private readonly cache = new LRUCache<string, Login>({
    max: 1,
    ttl: KEEP_LOGIN_MS,
    ignoreFetchAbort: true,
    fetchMethod: () => this.run(),
  });

  constructor(
    name: string,
    host: string,
    private readonly env: Env,
    private readonly timeoutMs = TIMEOUT_MS,
  ) {
    this.program = `docker-credential-${name}`;
    this.server = host === 'docker.io' ? DOCKER_HUB_KEY : host;
  }

  login(): Promise<Login> {
    return this.cache.forceFetch(this.server);
  }

  /** Returns whether a login was kept. A run that is under way goes on. */
  forget(): boolean {
    return this.cache.peek(this.server) !== undefined && this.cache.delete(this.server);
  }

  private async run(): Promise<Login> {
    const { Username, Secret } = this.parse(await this.output());
    if (Username === '<token>') return { kind: 'identity-token', token: Secret };
    return { kind: 'password', username: Username, password: Secret };
  }

  private output(): Promise<string> {
    const options = {
      env: this.env,
      timeout: this.timeoutMs,
      killSignal: 'SIGKILL' as const,
      maxBuffer: MAX_OUTPUT_KILOBYTES * 1024,
    };
    return new Promise((resolve, reject) => {
      const child = execFile(this.program, ['get'], options, (error, stdout) =>
        error ? reject(this.failure(this.describeExit(error, stdout))) : resolve(stdout),
      );
      // A helper may exit without reading.
      child.stdin?.on('error', () => {}).end(this.server);
    });
  }

  private parse(stdout: string): z.infer<typeof helperOutput> {
    try {
      return helperOutput.parse(JSON.parse(stdout));
    } catch {
      throw this.failure('printed no JSON with a Username and a Secret');
    }
  }

  private describeExit({ code, killed, signal }: ExecFileException, stdout: string): string {
    if (code === 'ENOENT') return "is not on the worker's PATH";
    if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return `printed over ${MAX_OUTPUT_KILOBYTES} KB`;
    if (killed) return `did not finish within ${formatDuration(this.timeoutMs)}`;
    const what = stdout.trim() === NOT_FOUND ? 'has no credentials for it' : `failed (${code ?? signal})`;
    return `${what}; to see why, run "echo ${this.server} | ${this.program} get" on the worker`;
  }

  private failure(predicate: string): RegistryError {
    return new RegistryError('failed', `the credential helper ${this.program} ${predicate}`);
  }
}
