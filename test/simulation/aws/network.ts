import { Readable } from 'node:stream';
import { ServiceError } from '../../../localstack/embedded/emulators/errors.ts';
import { listItemKeys } from './dynamodb.ts';
import { createErrorResponse, type HttpResponse } from './responses.ts';
import { parseS3Call } from './s3.ts';

export const CRASH = 'crash';
export const CONNECTION_RESET = 'reset';
export const NO_RESPONSE = 'no response';

type Outcome = HttpResponse | typeof CRASH | typeof CONNECTION_RESET | typeof NO_RESPONSE;

/** A fault in one request. With `failBefore` the service never receives it; `failAfter` replaces the response. */
export interface RequestFault {
  name: string;
  failBefore?: Outcome;
  failAfter?: Outcome;
  delayMs?: number;
  /** Rewrites the service's response. */
  mapResponse?: (response: HttpResponse) => HttpResponse;
}

/** SDK middleware that is expensive, and whose output the simulated services do not read. */
const UNUSED_MIDDLEWARE = ['httpAuthScheme', 'httpSigning', 'getUserAgent', 'logger', 'recursionDetection'];

export function removeUnusedMiddleware(client) {
  for (const name of UNUSED_MIDDLEWARE) client.middlewareStack.remove(`${name}Middleware`);
}

const isWrite = (operation: string) => !/^(Get|BatchGet|Query|Head|List)/.test(operation);

/** The SDK's HTTP handler renames a connection reset to `TimeoutError` and keeps `code`. */
const createResetError = () => Object.assign(new Error('socket hang up'), { name: 'TimeoutError', code: 'ECONNRESET' });

function parseJsonCall(service: string, { headers, body }) {
  const input = JSON.parse(typeof body === 'string' ? body : new TextDecoder().decode(body));
  return { service, operation: headers['x-amz-target'].split('.')[1], headers, input };
}

function describeTarget({ service, bucket, key, query, input }) {
  if (service === 's3') return `${bucket}/${key || query.prefix}`;
  if (service === 'sqs') return input.QueueUrl.split('/').pop();
  return listItemKeys(input).join(', ') || (input.ExpressionAttributeValues?.[':v0']?.S ?? '');
}

/** A virtual-time transport below the AWS SDK, whose retries and parsing still run. */
export function createNetwork(sim) {
  const { scheduler, random } = sim;
  const getLatencyMs = () => random.nextInt(1, 6);

  async function serveCall(call): Promise<HttpResponse> {
    try {
      return await sim[call.service].handleCall(call);
    } catch (error) {
      if (error instanceof ServiceError && error.code !== 'ValidationException')
        return createErrorResponse(call, error);
      throw error;
    }
  }

  function transmitCall(call, signal?: AbortSignal) {
    const invocation = scheduler.owner;
    Object.assign(call, {
      invocation,
      sentAt: scheduler.now,
      isWrite: isWrite(call.operation),
      target: describeTarget(call),
    });
    invocation?.calls.push({ operation: call.operation, store: call.store, isWrite: call.isWrite });
    const fault: Partial<RequestFault> = sim.getRequestFault(call) ?? {};
    if (fault.name) sim.incrementCounter(fault.name);
    if (fault.name && invocation) Object.assign(invocation, { hadFault: true, faultCount: invocation.faultCount + 1 });
    const logOutcome = (outcome: string) =>
      sim.logTrace(`${invocation?.label ?? 'actor'} ${call.operation} ${call.target}: ${outcome} ${fault.name ?? ''}`);

    return new Promise<HttpResponse>((resolve, reject) => {
      signal?.addEventListener('abort', () => reject(Object.assign(new Error('Aborted'), { name: 'AbortError' })));
      const deliverOutcome = (outcome: Outcome) => {
        if (outcome === NO_RESPONSE) return;
        if (outcome === CRASH) return invocation.kill();
        const resetConnection = () => reject(createResetError());
        scheduler.scheduleStep(
          getLatencyMs(),
          invocation,
          outcome === CONNECTION_RESET ? resetConnection : () => resolve(outcome),
        );
      };
      if (fault.failBefore) {
        logOutcome('not served');
        return deliverOutcome(fault.failBefore);
      }
      // A sent request is served even if its sender has crashed or aborted in the meantime.
      scheduler.scheduleStep(getLatencyMs() + (fault.delayMs ?? 0), undefined, async () => {
        const response = await serveCall(call);
        logOutcome(response.code ?? String(response.status));
        deliverOutcome(fault.failAfter ?? fault.mapResponse?.(response) ?? response);
      });
    });
  }

  /** As an SDK client's HTTP handler. */
  async function handleRequest(service: string, request, { abortSignal } = {}) {
    const call = service === 's3' ? parseS3Call(request) : parseJsonCall(service, request);
    const {
      status,
      headers = {},
      body = '',
    } = await (sim.isScheduled ? transmitCall(call, abortSignal) : serveCall(call));
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body);
    return {
      response: {
        statusCode: status,
        headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])),
        body: service === 's3' ? Readable.from([bytes], { objectMode: false }) : bytes,
      },
    };
  }

  function instrumentClient(client, service: string) {
    removeUnusedMiddleware(client);
    client.config.requestHandler = { handle: (request, options) => handleRequest(service, request, options) };
  }

  /** A request to a presigned URL. A broken connection gives status 0. */
  function fetchSigned(method: string, { url, headers = {} }, body?: Buffer): Promise<HttpResponse> {
    const { host, pathname: path, searchParams } = new URL(url);
    const requestHeaders = { ...headers, host, ...(body && { 'content-length': String(body.length) }) };
    const call = parseS3Call({ method, path, query: Object.fromEntries(searchParams), headers: requestHeaders, body });
    return transmitCall(call).catch(() => ({ status: 0 }));
  }

  return { instrumentClient, handleRequest, fetchSigned };
}
