import type { APIGatewayProxyResult } from 'aws-lambda';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { compress } from 'hono/compress';
import { type ErrorCode, errors, type Problem } from '../../../contract/errors.ts';
import { KiB } from '../../../contract/limits.ts';
import { CONFIRM_ROUTE } from '../../../contract/topology.ts';
import { FunctionTimeoutError, type Invocable, MAX_PAYLOAD_BYTES } from './local-function.ts';
import { fromProxyResult, type Resource, toProxyEvent } from './proxy-event.ts';

export interface GatewayFunctions {
  api: Invocable;
  confirm: Invocable;
}

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const MIN_COMPRESSION_BYTES: number = 8 * KiB;

export function createProblemResponse(code: ErrorCode, detail: string, field?: string): Response {
  const body: Problem = { type: `urn:tollgate:problem:${code}`, ...errors[code], code, detail, field };
  return Response.json(body, { status: body.status, headers: { 'content-type': 'application/problem+json' } });
}

const createTooLargeResponse = (): Response =>
  createProblemResponse('too_large', "The request exceeds Lambda's 6 MB limit.");

async function forwardRequest(request: Request, resource: Resource, target: Invocable): Promise<Response> {
  const event = await toProxyEvent(request, resource);
  if (Buffer.byteLength(JSON.stringify(event)) > MAX_PAYLOAD_BYTES) return createTooLargeResponse();
  try {
    return fromProxyResult(await target.invoke<APIGatewayProxyResult>(event));
  } catch (error) {
    return error instanceof FunctionTimeoutError
      ? Response.json({ message: 'Endpoint request timed out' }, { status: 504 })
      : Response.json({ message: 'Internal server error' }, { status: 502 });
  }
}

/** Emulates the REST API. `localRoutes` are served under `/_local` and are never deployed. */
export function createGateway({ api, confirm }: GatewayFunctions, localRoutes: Hono): Hono {
  return new Hono()
    .use(async ({ req }, next) => {
      // Prevents DNS rebinding.
      if (LOOPBACK_HOST.test(req.header('host') ?? '')) return next();
      return createProblemResponse('forbidden', 'The Host header must be 127.0.0.1, localhost or [::1].');
    })
    .use(bodyLimit({ maxSize: MAX_PAYLOAD_BYTES, onError: createTooLargeResponse }))
    .use(compress({ encoding: 'gzip', threshold: MIN_COMPRESSION_BYTES }))
    .route('/_local', localRoutes)
    .on(CONFIRM_ROUTE.method, CONFIRM_ROUTE.resource.replace('{id}', ':id'), ({ req }) =>
      forwardRequest(req.raw, { resource: CONFIRM_ROUTE.resource, pathParameters: req.param() }, confirm),
    )
    .all('/', ({ req }) => forwardRequest(req.raw, { resource: '/', pathParameters: null }, api))
    .all('*', ({ req }) =>
      forwardRequest(req.raw, { resource: '/{proxy+}', pathParameters: { proxy: req.path.slice(1) } }, api),
    )
    .onError((error) => createProblemResponse('invalid_input', `The request could not be read: ${error.message}`));
}
