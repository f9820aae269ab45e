import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { routes } from '../../contract/routes.ts';

export interface RecordedRequest {
  /** The route's name for an API call, and `PUT`, `GET` or `OPTIONS` for the store. */
  name: string;
  path: string;
  headers: IncomingMessage['headers'];
  part?: number;
  /** The upstream response's status, recorded even if the proxy then drops the response. */
  status?: number;
}

/**
 * `cut` closes the connection once the request body starts, and `stall` never responds. `lose-response` forwards the
 * request and drops the response, `cut-response` closes the connection partway through the response body, and `damage`
 * flips one bit in each direction.
 */
export type Fault = 'cut' | 'stall' | 'lose-response' | 'cut-response' | 'damage' | StubResponse;
type StubResponse = { status: number; body?: string; headers?: Record<string, string> };
/** May return a promise to delay the request. */
export type FaultRule = (request: RecordedRequest) => Fault | undefined | Promise<Fault | undefined>;

export interface FaultProxy {
  /** The proxied API URL. Store URLs in its responses are rewritten to use the proxy too. */
  url: string;
  requests: RecordedRequest[];
  rules: FaultRule[];
  /** Injects `fault` into the next `count` requests named `name`. */
  fail(name: string, fault: Fault, count?: number): void;
  filterRequests(name: string): RecordedRequest[];
  reset(): void;
  close(): Promise<void>;
}

export const buildStoreError = (status: number, code: string): StubResponse => ({
  status,
  body: `<Error><Code>${code}</Code></Error>`,
});

function findRouteName(method: string, path: string): string | undefined {
  const matches = (template: string): boolean => new RegExp(`${template.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);
  return Object.entries(routes).find(([, route]) => route.method === method && matches(route.path))?.[0];
}

function flipFirstBit(stream: IncomingMessage): void {
  stream.prependOnceListener('data', (chunk: Buffer) => chunk.writeUInt8(chunk.readUInt8(0) ^ 1, 0));
}

/** A loopback proxy in front of a stack's API and store. It hides the ETag of a PUT, as a strict CORS rule would. */
export async function startFaultProxy(stack: { url: string; aws: { s3: string } }): Promise<FaultProxy> {
  const requests: RecordedRequest[] = [];
  const rules: FaultRule[] = [];
  const [api, store] = await Promise.all([listen(stack.url, true), listen(stack.aws.s3, false)]);

  async function listen(target: string, isApi: boolean) {
    const server = createServer((incoming, outgoing) => forwardRequest(incoming, outgoing, new URL(target), isApi));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  }

  async function forwardRequest(incoming: IncomingMessage, outgoing: ServerResponse, target: URL, isApi: boolean) {
    const { method = '', url: path = '', headers } = incoming;
    const { pathname, searchParams } = new URL(path, target);
    const name = isApi ? (findRouteName(method, pathname) ?? 'other') : method;
    const entry: RecordedRequest = {
      name,
      path: pathname,
      headers,
      part: Number(searchParams.get('partNumber')) || undefined,
    };
    requests.push(entry);
    let fault: Fault | undefined;
    for (const rule of [...rules]) fault ??= await rule(entry);
    if (fault === 'stall' || incoming.socket.destroyed) return;
    if (fault === 'cut') return incoming.once('readable', () => outgoing.destroy());
    if (typeof fault === 'object') return outgoing.writeHead(fault.status, fault.headers).end(fault.body);

    const upstream = request(target, { method, path, headers: { ...headers, host: target.host }, agent: false });
    upstream.on('error', () => outgoing.headersSent || outgoing.destroy());
    outgoing.on('close', () => upstream.destroy());
    upstream.on('response', (response) => {
      entry.status = response.statusCode;
      forwardResponse(response, outgoing, name, isApi, fault).catch(() => outgoing.destroy());
    });
    if (fault === 'damage') flipFirstBit(incoming);
    incoming.pipe(upstream);
  }

  async function forwardResponse(
    response: IncomingMessage,
    outgoing: ServerResponse,
    name: string,
    isApi: boolean,
    fault?: Fault,
  ) {
    const { connection: _, ...headers } = response.headers;
    if (name === 'PUT') delete headers.etag;
    if (isApi) delete headers['content-length'];
    if (fault === 'lose-response') return outgoing.destroy();
    outgoing.writeHead(response.statusCode ?? 502, headers);
    if (isApi) return outgoing.end((await text(response)).replaceAll(stack.aws.s3, store.url));
    if (fault === 'cut-response') {
      return response.once('data', (chunk) =>
        outgoing.write(chunk.subarray(0, chunk.length / 2), () => outgoing.destroy()),
      );
    }
    if (fault === 'damage') flipFirstBit(response);
    return response.pipe(outgoing);
  }

  return {
    url: api.url + new URL(stack.url).pathname.replace(/\/$/, ''),
    requests,
    rules,
    fail(name, fault, count = 1) {
      let remainingCount = count;
      rules.push((entry) => (entry.name === name && remainingCount-- > 0 ? fault : undefined));
    },
    filterRequests: (name) => requests.filter((entry) => entry.name === name),
    reset() {
      requests.length = 0;
      rules.length = 0;
    },
    async close() {
      for (const { server } of [api, store]) server.close().closeAllConnections();
    },
  };
}
