// Serves the standalone CLI and its checksum. Both are the same in every installation of a build, so no credential is
// asked for, even where reading needs one: a job fetches the CLI in order to send its credential.
import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

const BUILD_FOLDER = new URL('../../dist/', import.meta.url);

const CONTENT_TYPES = {
  'slipway.cjs': 'text/javascript; charset=utf-8',
  'slipway.cjs.sha256': 'text/plain; charset=utf-8',
};

export function serveCli(server: FastifyInstance): void {
  for (const [name, type] of Object.entries(CONTENT_TYPES)) {
    let content: Buffer | undefined;
    server.get(`/cli/${name}`, async (_request, reply) => {
      content ??= await readFile(new URL(name, BUILD_FOLDER));
      return reply.type(type).header('content-disposition', `attachment; filename="${name}"`).send(content);
    });
  }
}
