// A kubeconfig's `exec` credential plugin. The library would start one for each waiting call, never kill one that
// hangs, and keep a credential after a 401.
import { execFile, type ExecFileException } from 'node:child_process';
import { bufferFromFileOrString, type Cluster } from '@kubernetes/client-node';
import { z } from 'zod';
import { formatDuration, SECOND } from '../domain/common/duration.js';
import type { Credentials } from '../net/http-client.js';
import type { Env } from '../net/proxy.js';

const TIMEOUT_MS = 30 * SECOND;
/** Every watch retries on its own, and would start a failing plugin again each time. */
const KEEP_FAILURE_MS = 5 * SECOND;
const MAX_STDERR_SHOWN = 500;

export interface ExecConfig {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
  installHint?: string;
}

const execCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export class ExecPlugin {
  private cached?: { credentials: Credentials; expiresAt: number };
  private running?: Promise<Credentials>;
  private failed?: { error: unknown; until: number };

  constructor(
    private readonly config: ExecConfig,
    private readonly cluster: Cluster,
    private readonly env: Env,
    private readonly timeoutMs = TIMEOUT_MS,
  ) {}

  /** All callers share one run, and its result until that expires or is discarded. */
  async credentials(): Promise<Credentials> {
    if (this.cached && Date.now() < this.cached.expiresAt) return this.cached.credentials;
    if (this.failed && Date.now() < this.failed.until) throw this.failed.error;
    this.running ??= this.renew()
      .catch((error: unknown) => {
        this.failed = { error, until: Date.now() + KEEP_FAILURE_MS };
        throw error;
      })
      .finally(() => (this.running = undefined));
    return this.running;
  }

  private async renew(): Promise<Credentials> {
    const {
      token,
      clientCertificateData: cert,
      clientKeyData: key,
      expirationTimestamp,
    } = this.parse(await this.run());
    const credentials: Credentials = {
      headers: token ? { authorization: `Bearer ${token}` } : {},
      tls: cert && key ? { cert, key } : {},
      discard: () => {
        // A late 401 for these must not discard their successor.
        if (this.cached?.credentials === credentials) this.cached = undefined;
      },
    };
    this.cached = { credentials, expiresAt: expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity };
    return credentials;
  }

  private run(): Promise<string> {
    const { command, args, env } = this.config;
    if (!command) throw new Error("The kubeconfig's exec section needs a command.");
    const ownEnv = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
    const options = {
      env: { ...this.env, ...ownEnv, KUBERNETES_EXEC_INFO: JSON.stringify(this.execInfo()) },
      timeout: this.timeoutMs,
      killSignal: 'SIGKILL' as const,
    };
    return new Promise((resolve, reject) => {
      const child = execFile(command, args ?? [], options, (error, stdout, stderr) =>
        error ? reject(this.failure(this.describeExit(error, stderr))) : resolve(stdout),
      );
      // So that a plugin which prompts fails at once.
      child.stdin?.end();
    });
  }

  /** What kubectl tells a plugin. */
  private execInfo(): object {
    const { apiVersion, provideClusterInfo } = this.config;
    const { server, tlsServerName, skipTLSVerify, caFile, caData, proxyUrl } = this.cluster;
    const cluster = provideClusterInfo && {
      server,
      'tls-server-name': tlsServerName,
      'insecure-skip-tls-verify': skipTLSVerify,
      'certificate-authority-data': bufferFromFileOrString(caFile, caData)?.toString('base64'),
      'proxy-url': proxyUrl,
    };
    return { apiVersion, kind: 'ExecCredential', spec: { interactive: false, ...(cluster && { cluster }) } };
  }

  /** No error quotes the output, which holds the credential. */
  private parse(stdout: string): z.infer<typeof execCredential>['status'] {
    try {
      return execCredential.parse(JSON.parse(stdout)).status;
    } catch {
      throw this.failure('printed no ExecCredential with a token, or with a certificate and its key.');
    }
  }

  /** Not the error's own message, which quotes the arguments. */
  private describeExit({ code, killed, signal }: ExecFileException, stderr: string): string {
    if (code === 'ENOENT') return `is not installed. ${this.config.installHint ?? 'Add it to the worker.'}`;
    if (killed && !code) return `did not finish within ${formatDuration(this.timeoutMs)}.`;
    const stderrEnd = stderr.trim().slice(-MAX_STDERR_SHOWN);
    return `failed (${code ?? signal})${stderrEnd ? `: ${stderrEnd}` : '.'}`;
  }

  private failure(predicate: string): Error {
    return new Error(`The kubeconfig's exec plugin ${this.config.command} ${predicate.replace(/\s+/g, ' ')}`);
  }
}
