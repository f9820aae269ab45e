import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createGatewayHandler } from '../../../lambda/http/gateway.ts';
import { createPageServer } from '../../../lambda/http/pages.ts';
import { systemClock } from '../../../lambda/lib/clock.ts';
import { PUBLIC_DIR } from '../../../scripts/build/dist.ts';
import type { Stack } from '../../support/stack.ts';

/** Emulates an API Gateway stage: serves the deployed pages and the API under `/prod`, and 403 elsewhere. */
export async function startStageProxy(getStack: () => Stack) {
  const unexpectedPaths: string[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const { url: fullPath = '', method, headers } = incoming;
    const { url, aws } = getStack();
    const path = /^\/prod(\/.*)?$/.test(fullPath) && `/${fullPath.slice('/prod/'.length)}`;
    if (!path) {
      unexpectedPaths.push(fullPath);
      return outgoing.writeHead(403).end();
    }
    if (path.startsWith('/v1/')) {
      return incoming.pipe(
        request(url + path, { method, headers }, (response) =>
          response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
        ),
      );
    }
    const store = { origin: new URL(aws.s3).origin };
    const servePage = createPageServer({ clock: systemClock, primary: store, replica: store }, PUBLIC_DIR);
    const handler = createGatewayHandler(async (pageRequest) => (await servePage(pageRequest)) ?? { status: 404 });
    const response = await handler({ httpMethod: method, path, requestContext: { path: fullPath } });
    return outgoing.writeHead(response.statusCode, response.headers).end(response.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { origin, unexpectedPaths, [Symbol.dispose]: () => server.close().closeAllConnections() };
}
