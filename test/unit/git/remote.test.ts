import assert from 'node:assert/strict';
import { isRefName, isUnder, parseRemote } from '../../../src/git/remote.js';

describe('the repositories that a prefix allows', () => {
  const cases: Record<string, { allows: string[]; forbids: string[] }> = {
    'https://git.example.com/acme': {
      allows: [
        'https://git.example.com/acme/shop.git',
        'https://GIT.example.com:443/acme/team/shop/',
        'https://user:token@git.example.com/acme/My%20Shop',
        'https://git.example.com/acme.git',
      ],
      forbids: [
        'https://git.example.com/acme-other/shop.git',
        'https://git.example.com/acme.git/shop',
        'https://git.example.com/',
        'https://git.example.com.other.example/acme/shop',
        'https://git.example.com@other.example/acme/shop',
        'https://other.example#@git.example.com/acme/shop',
        'https://other.example\\@git.example.com/acme/shop',
        'https://git.example.com:8443/acme/shop',
        'http://git.example.com/acme/shop',
        'git@git.example.com:acme/shop',
        'https://git.example.com/acme/../other/shop',
        'https://git.example.com/acme/%2E%2e/other',
        'https://git.example.com/acme/..%2fother',
        'https://git.example.com/acme/%252e%252e/other',
        'https://git.example.com/acme/..;/other',
        'https://git.example.com/acme/..\\other',
        'https://git.example.com/acme/shop?x=',
        'https://git.example.com/acme/shop\n',
      ],
    },
    'https://git.example.com/acme/shop.git': {
      allows: ['https://git.example.com/acme/shop'],
      forbids: ['https://git.example.com/acme/shop2.git', 'https://git.example.com/acme'],
    },
    'http://[::1]:3000/': { allows: ['http://[::1]:3000/shop.git'], forbids: ['http://[::1]:30000/shop.git'] },
    'git@git.example.com:acme/': {
      allows: ['git@git.example.com:acme/shop.git', 'ssh://git@git.example.com:22/acme/shop'],
      forbids: [
        'root@git.example.com:acme/shop',
        'git@git.example.com:acme/../x',
        'ssh://git@git.example.com:23/acme/x',
      ],
    },
    'ssh://git.example.com': {
      allows: ['git@git.example.com:~me/shop'],
      forbids: ['-x@git.example.com:shop', 'git.example.com:-x', 'git.example.com::shop', 'git://git.example.com/shop'],
    },
    '/srv/git': { allows: ['file:///srv/git/shop.git'], forbids: ['/srv/git/../x', '/srv/github'] },
  };
  for (const [prefix, { allows, forbids }] of Object.entries(cases)) {
    const isAllowed = (url: string): boolean => {
      const remote = parseRemote(url);
      return remote !== undefined && isUnder(remote, parseRemote(prefix)!);
    };
    it(prefix, () => assert.deepEqual([...allows, ...forbids].filter(isAllowed), allows));
  }

  it('gives git the address without credentials, in its own form', () => {
    const urls = ['https://me:token@Host/a//b.git/', 'git@host:a/b', 'git@host:/a/b', 'ssh://git@host:2222/a'];
    assert.deepEqual(
      urls.map((url) => parseRemote(url)?.url),
      ['https://host/a/b.git', 'git@host:a/b', 'git@host:/a/b', 'ssh://git@host:2222/a'],
    );
  });

  it('takes the ref names that git takes', () => {
    const good = ['main', 'release/1.2', 'é+x@y'];
    const bad = ['', '@', '-x', 'a b', 'a:b', '1.*', 'a..b', 'a.lock', 'a/.b', 'a/', 'a@{1}', 'a\n'];
    assert.deepEqual([...good, ...bad].filter(isRefName), good);
  });
});
