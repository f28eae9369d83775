// Runs the commands that talk to a repository's server, with its credentials and the worker's proxy settings.
import { within } from '../async.js';
import { SECOND } from '../domain/common/duration.js';
import { Outage } from '../domain/common/errors.js';
import { type Credentials, type Login, type RepositoryEntry, unreadableCredentials } from './credentials.js';
import { causeOf, isUnknownToken, type RemoteFailure } from './failure.js';
import { retryUnknownToken } from './github-app.js';
import { loginEnvironment, TemporaryFiles } from './login-environment.js';
import { type Command, runInProcessGroup } from './process-group.js';
import type { Remote } from './remote.js';

const INHERITED_VARIABLES = /^((https?|all|no)_proxy|GIT_(PROXY_)?SSL_\w+|SSL_CERT_(FILE|DIR)|SSH_AUTH_SOCK|TMPDIR)$/i;
const CREDENTIALS_TIMEOUT = 20 * SECOND;

export type RemoteResult<T> = { kind: 'succeeded'; value: T } | RemoteFailure;

export class Transport {
  private url: string;

  constructor(
    private readonly remote: Remote,
    private readonly credentials: Credentials,
  ) {
    this.url = remote.url;
  }

  /** Runs the command that `commandFor` gives for the repository's URL. The stderr of a failure holds no secret. */
  async run<T>(directory: string, commandFor: (url: string) => Command<T>): Promise<RemoteResult<T>> {
    const { url } = this;
    const result = await this.runAt(url, directory, commandFor(url));
    if (result.kind === 'succeeded' || causeOf(result) !== 'redirect' || url.endsWith('.git')) return result;
    // GitLab redirects an address without the suffix. That is the one redirect known to lead to the same repository.
    const withSuffix = `${url}.git`;
    const second = await this.runAt(withSuffix, directory, commandFor(withSuffix));
    if (second.kind === 'failed' && causeOf(second) === 'denied') return result;
    this.url = withSuffix;
    return second;
  }

  private runAt<T>(url: string, directory: string, command: Command<T>): Promise<RemoteResult<T>> {
    const late = new Outage('git-unreachable', `slipway did not get its credentials for ${url} in time.`);
    return retryUnknownToken(async () => {
      const login = await within(CREDENTIALS_TIMEOUT, this.credentials.for(url), late);
      const result = await this.runAs(login, url, directory, command);
      const isUnknown = login.kind === 'password' && result.kind === 'failed' && isUnknownToken(result);
      return { result, unknownToken: isUnknown ? login.appToken : undefined };
    });
  }

  private async runAs<T>(
    login: Login & { entry: RepositoryEntry },
    url: string,
    directory: string,
    command: Command<T>,
  ): Promise<RemoteResult<T>> {
    const temporary = new TemporaryFiles();
    try {
      const { env, secret, redacted } = await loginEnvironment(login, directory, temporary).catch((error: unknown) => {
        throw unreadableCredentials(login.entry, error);
      });
      const result = await runInProcessGroup(directory, {
        ...command,
        env: { ...inheritedVariables(), GIT_ALLOW_PROTOCOL: this.remote.protocol, ...env },
        secret,
      });
      if (result.kind === 'succeeded') return result;
      return { ...result, stderr: redact(result.stderr, redacted), url, entry: login.entry };
    } finally {
      await temporary.remove();
    }
  }
}

function inheritedVariables(): Record<string, string> {
  // Not every build of git reads the variables that other programs take their certificate authorities from.
  const authorities = process.env.SSL_CERT_FILE || process.env.CURL_CA_BUNDLE;
  const variables: Record<string, string> = authorities ? { GIT_SSL_CAINFO: authorities } : {};
  for (const [name, value] of Object.entries(process.env)) {
    if (value && INHERITED_VARIABLES.test(name)) variables[name] = value;
  }
  return variables;
}

/** Also hides the password in any URL, such as a proxy's. */
function redact(text: string, secrets: string[]): string {
  const withoutSecrets = secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  return withoutSecrets.replace(/(:\/\/[^\s/:]*):[^\s/]*@/g, '$1:***@');
}
