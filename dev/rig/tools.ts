// Finds the programs that the rig and the tests run: on PATH, or else installed from conda-forge.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';

/** Each group is installed by itself, when one of its programs is first missed. It maps a program to its conda-forge package. */
const GROUPS = {
  rig: {
    temporal: 'temporalio-cli=1.7',
    argocd: 'argocd-cli=3.4.3',
    'kube-apiserver': 'kubernetes-server=1.34',
    'kube-controller-manager': 'kubernetes-server=1.34',
    'kube-scheduler': 'kubernetes-server=1.34',
    kubelet: 'kubernetes-server=1.34',
    kubectl: 'kubernetes-client=1.34',
    etcd: 'etcd',
    'redis-server': 'redis-server',
    helm: 'kubernetes-helm=3',
    kustomize: 'kustomize',
  },
  oldestArgo: { argocd: 'argocd-cli=2.12.3' },
  postgres: { postgres: 'postgresql' },
  gitea: { gitea: 'gitea=1.25' },
  prometheus: { prometheus: 'prometheus' },
  ssh: { sshd: 'openssh', 'ssh-keygen': 'openssh' },
  linters: { actionlint: 'actionlint', 'docker-compose': 'docker-compose' },
} as const;

type Group = keyof typeof GROUPS;
export type Tool = { [G in Group]: keyof (typeof GROUPS)[G] }[Group] | 'chromium';
export const REAL_NODE_TOOLS: Tool[] = ['kubelet', 'kube-scheduler'];
export const RIG_TOOLS = (Object.keys(GROUPS.rig) as Tool[]).filter((name) => !REAL_NODE_TOOLS.includes(name));
export const OTHER_TOOLS: Tool[] = [
  'postgres',
  'gitea',
  'prometheus',
  'sshd',
  'ssh-keygen',
  'actionlint',
  'docker-compose',
  'chromium',
];

const helpOf = (path: string, args: string[], env = {}): string =>
  spawnSync(path, [...args, '--help'], { env: { ...process.env, ...env }, encoding: 'utf8' }).stdout ?? '';

/** Whether a program includes its server: some builds of these are only the client. */
const HAS_SERVER: Partial<Record<Tool, (path: string) => boolean>> = {
  temporal: (path) => helpOf(path, ['server', 'start-dev']).includes('--db-filename'),
  argocd: (path) => helpOf(path, [], { ARGOCD_BINARY_NAME: 'argocd-repo-server' }).includes('--disable-tls'),
  postgres: (path) => isExecutable(join(dirname(path), 'initdb')),
};

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function onPath(name: string, extraFolders: string[] = []): string[] {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), ...extraFolders];
  return folders.map((folder) => resolve(folder, name)).filter(isExecutable);
}

function cacheOf(group: Group): string {
  if (process.env.SLIPWAY_TOOLS) return resolve(process.env.SLIPWAY_TOOLS);
  // Root must run PostgreSQL and Gitea as another user, who cannot enter root's home.
  if (['postgres', 'gitea'].includes(group) && process.getuid?.() === 0) return '/var/cache/slipway';
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'slipway');
}

/** Returns the folder that holds the group's programs. */
function install(group: Group, wanted: Tool): string {
  const packages = [...new Set<string>(Object.values(GROUPS[group]))];
  const prefix = join(
    cacheOf(group),
    `${group}-${createHash('sha256').update(packages.join()).digest('hex').slice(0, 8)}`,
  );
  // The marker is written last, so that an interrupted install is done again.
  const marker = join(prefix, 'installed');
  if (existsSync(marker)) return join(prefix, 'bin');

  const [installer] = ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name));
  if (!installer) {
    throw new Error(
      `${wanted} is not on PATH. Install micromamba (or mamba or conda) and run this again, and it is fetched from conda-forge. ` +
        `Or install these yourself: ${Object.keys(GROUPS[group]).join(', ')}.`,
    );
  }
  console.error(`Installing ${packages.join(', ')} from conda-forge into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  const args = [
    'create',
    '--quiet',
    '--yes',
    '--prefix',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    ...packages,
  ];
  if (spawnSync(installer, args, { stdio: ['ignore', 2, 2] }).status !== 0) {
    throw new Error(`${installer} could not install ${wanted}. Fix what it says above, or put ${wanted} on PATH.`);
  }
  writeFileSync(marker, `${packages.join('\n')}\n`);
  return join(prefix, 'bin');
}

function findChromium(): string {
  const [path] = [
    ...['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) => onPath(name)),
    ...['/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'].filter(isExecutable),
  ];
  if (path) return path;
  throw new Error(
    'Chromium is not on PATH, and conda-forge has none. Install it (`apt-get install chromium`) or Chrome.',
  );
}

function find(name: Tool): string {
  if (name === 'chromium') return findChromium();
  if (name === 'argocd' && process.env.SLIPWAY_TEST_ARGO === 'oldest') return join(install('oldestArgo', name), name);
  const usable = onPath(name, name === 'sshd' ? ['/usr/sbin'] : []).find(HAS_SERVER[name] ?? Boolean);
  const group = (Object.keys(GROUPS) as Group[]).find((candidate) => name in GROUPS[candidate]);
  if (!group) throw new Error(`${name} is not one of the tools: ${[...RIG_TOOLS, ...OTHER_TOOLS].join(', ')}.`);
  return usable ?? join(install(group, name), name);
}

const found = new Map<Tool, string>();

/** The absolute path of a program. */
export function tool(name: Tool): string {
  const path = found.get(name) ?? find(name);
  found.set(name, path);
  return path;
}

/** A PATH on which the worker and Argo CD find the programs that they start by name. */
export function pathWithTools(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const extra = (['temporal', 'helm', 'kustomize', 'kubectl'] as const).map((name) => dirname(tool(name)));
  return [...new Set([...extra.filter((folder) => !folders.includes(folder)), ...folders])].join(delimiter);
}
