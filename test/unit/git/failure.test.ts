import assert from 'node:assert/strict';
import { type Cause, causeOf, summarize } from '../../../src/git/failure.js';

const UNREADABLE =
  '\nfatal: Could not read from remote repository.\n\nPlease make sure you have the correct access rights';

describe("the meaning of git's errors", () => {
  const cases: [string, Cause][] = [
    ["fatal: unable to access 'https://h/r/': Could not resolve host: h", 'unavailable'],
    ["fatal: unable to access 'https://h/r/': The requested URL returned error: 429", 'unavailable'],
    [
      "remote: upstream not found\nfatal: unable to access 'https://h/r/': The requested URL returned error: 502",
      'unavailable',
    ],
    ["fatal: unable to access 'https://h/r/': The requested URL returned error: 403", 'denied'],
    ["remote: Repository not found.\nfatal: repository 'https://h/r/' not found", 'denied'],
    ["fatal: unable to access 'https://h/r/': SSL certificate problem: self-signed certificate", 'denied'],
    [`ssh: connect to host h port 22: Connection refused${UNREADABLE}`, 'unavailable'],
    [`kex_exchange_identification: read: Connection reset by peer${UNREADABLE}`, 'unavailable'],
    [`ERROR: The key you are authenticating with has been marked as read only.${UNREADABLE}`, 'denied'],
    [`remote: ERROR: The project you were looking for could not be found.${UNREADABLE}`, 'denied'],
    [`remote: Internal API unreachable${UNREADABLE}`, 'unavailable'],
    ["fatal: couldn't find remote ref refs/heads/x", 'no-such-ref'],
    ['fatal: bad object 1234\nfatal: the remote end hung up unexpectedly', 'corrupt-mirror'],
    [`error: Could not read ${'a'.repeat(40)}\nfatal: the remote end hung up unexpectedly`, 'corrupt-mirror'],
    ['remote: fatal: bad object 1234\nfatal: early EOF', 'unavailable'],
    ['error: insufficient permission for adding an object to repository database objects', 'corrupt-mirror'],
    ["fatal: Unable to create temporary file 'objects/pack/tmp_pack_XXXXXX': Permission denied", 'corrupt-mirror'],
    ['fatal: something never seen before', 'corrupt-mirror'],
  ];
  for (const [stderr, cause] of cases)
    it(`${cause}: ${stderr.split('\n')[0]}`, () =>
      assert.equal(causeOf({ kind: 'failed', stdout: '', stderr, wasStopped: false }), cause));

  it("keeps the server's words, without progress and colours", () => {
    const stderr =
      'Counting objects: 50% (1/2)\rTotal 3 (delta 0)\nremote: \x1b[31mNo.\x1b[0m   \nremote: \nremote: Ask.';
    assert.equal(summarize(stderr), 'No. Ask.');
  });
});
