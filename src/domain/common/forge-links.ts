// Links into the web pages of a git host.

type Forge = 'github' | 'gitlab' | 'bitbucket' | 'bitbucket-server' | 'gitea' | 'azure' | 'unknown';

const FORGE_OF_HOST: [RegExp, Forge][] = [
  [/github|\.ghe\.com$/, 'github'],
  [/gitlab/, 'gitlab'],
  [/(^|\.)bitbucket\.org$/, 'bitbucket'],
  [/bitbucket|stash/, 'bitbucket-server'],
  [/gitea|forgejo|(^|\.)codeberg\.org$/, 'gitea'],
  [/(^|\.)dev\.azure\.com$|\.visualstudio\.com$/, 'azure'],
];

const WEB_URL = /^(https?):\/\/(?:[^/]*@)?([^/:]+)(:\d+)?\/(.+)$/i;
const SSH_URL = /^ssh:\/\/(?:[^/]*@)?([^/:]+)(?::\d+)?\/(.+)$/i;
const SCP_URL = /^(?:[^/]*@)?([^/:]+):(?!\/\/)\/?(.+)$/;

function webAddress(repoURL: string): { scheme: string; host: string; port: string; path: string } | undefined {
  const url = repoURL.replace(/(\.git)?\/*$/, '');
  const [, scheme, webHost, port = '', webPath] = WEB_URL.exec(url) ?? [];
  if (scheme && webHost && webPath) return { scheme, host: webHost.toLowerCase(), port, path: webPath };
  const [, host, path] = SSH_URL.exec(url) ?? SCP_URL.exec(url) ?? [];
  // An SSH port, or a host name kept for SSH, says nothing of where the pages are.
  return host && path
    ? { scheme: 'https', host: host.toLowerCase().replace(/^(alt)?ssh\./, ''), port: '', path }
    : undefined;
}

function homePage(repoURL: string): { forge: Forge; home: string } | undefined {
  const address = webAddress(repoURL);
  if (!address) return undefined;
  const { scheme, host, port, path } = address;
  const forge = FORGE_OF_HOST.find(([pattern]) => pattern.test(host))?.[1] ?? 'unknown';
  const page =
    forge === 'bitbucket-server'
      ? path.replace(/(?:scm\/)?([^/]+)\/([^/]+)$/, 'projects/$1/repos/$2')
      : forge === 'azure'
        ? path.replace(/^v3\/(.+)\/([^/]+)$/, '$1/_git/$2')
        : path;
  return { forge, home: `${scheme}://${host}${port}/${page}` };
}

const inPath = (branch: string): string => branch.split('/').map(encodeURIComponent).join('/');

/** The page that opens a pull request from `branch` into `base`. An unknown host gets the commonest form. */
export function pullRequestUrl(repoURL: string, base: string, branch: string): string | undefined {
  const page = homePage(repoURL);
  if (!page) return undefined;
  const [from, into] = [encodeURIComponent(branch), encodeURIComponent(base)];
  const compare = `compare/${inPath(base)}...${inPath(branch)}`;
  const routes: Record<Forge, string> = {
    github: `${compare}?expand=1`,
    gitlab: `-/merge_requests/new?merge_request%5Bsource_branch%5D=${from}&merge_request%5Btarget_branch%5D=${into}`,
    bitbucket: `pull-requests/new?source=${from}&dest=${into}`,
    'bitbucket-server': `pull-requests?create&sourceBranch=${from}&targetBranch=${into}`,
    azure: `pullrequestcreate?sourceRef=${from}&targetRef=${into}`,
    gitea: compare,
    unknown: compare,
  };
  return `${page.home}/${routes[page.forge]}`;
}

/** The page of one commit. Undefined for a repository that has no host. */
export function commitUrl(repoURL: string, commit: string): string | undefined {
  const page = homePage(repoURL);
  if (!page) return undefined;
  const route = page.forge === 'gitlab' ? '-/commit' : page.forge.startsWith('bitbucket') ? 'commits' : 'commit';
  return `${page.home}/${route}/${encodeURIComponent(commit)}`;
}
