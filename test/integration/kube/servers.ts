// Local servers that stand in for an API server, and kubeconfigs that point at them.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { scratchDir, stoppable } from '../../../dev/rig/lifetime.js';
import type { Kube } from '../../../src/kube/client.js';

/** Listens on loopback until the run ends, and returns the port. */
export async function listen(server: Server): Promise<number> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stoppable(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

/** Returns the server's URL. */
export async function serve(answer: RequestListener): Promise<string> {
  return `http://127.0.0.1:${await listen(createServer(answer))}`;
}

/** Returns the file's path. */
export function kubeconfigFile(cluster: object, user: object = {}, directory = scratchDir('kube')): string {
  const config = {
    'current-context': 'main',
    clusters: [{ name: 'main', cluster }],
    users: [{ name: 'main', user }],
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
  };
  writeFileSync(`${directory}/config`, JSON.stringify(config));
  return `${directory}/config`;
}

export interface Certificate {
  certFile: string;
  keyFile: string;
  cert: string;
  key: string;
}

/** Self-signed, so it is its own authority. `altName` is like `DNS:kube.test` or `IP:127.0.0.1`. */
export function certificate(commonName: string, altName = `DNS:${commonName}`): Certificate {
  const directory = scratchDir('tls');
  const [certFile, keyFile] = [`${directory}/cert.pem`, `${directory}/key.pem`];
  const request = 'req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' ');
  const subject = ['-subj', `/CN=${commonName}`, '-addext', `subjectAltName=${altName}`];
  execFileSync('openssl', [...request, ...subject, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}

/** What `serveWhoAmI` answers to every request. */
export interface WhoAmI {
  authorization?: string;
  /** The common name of a client certificate that the server trusts. */
  client?: string;
}

/** An HTTPS server. Returns its port. */
export function serveWhoAmI({ cert, key }: Certificate, ...clients: Certificate[]): Promise<number> {
  const options = { cert, key, ca: clients.map((client) => client.cert), requestCert: true, rejectUnauthorized: false };
  const server = createTlsServer(options, ({ headers, socket }, response) => {
    const tls = socket as TLSSocket;
    const client = tls.authorized ? tls.getPeerCertificate().subject.CN : undefined;
    response.end(JSON.stringify({ authorization: headers.authorization, client }));
  });
  return listen(server);
}

export function whoAmI(kube: Kube): Promise<WhoAmI | undefined> {
  return kube.get({ group: 'example.com', version: 'v1', plural: 'callers' }, { name: 'me' });
}
