import { type Endpoint, endpoints } from '../../contract/endpoints.ts';
import type { Problem } from '../../contract/errors.ts';
import { TollgateError } from '../errors.ts';
import { type HttpResponse, isSuccess, parseRetryAfterMs, type SendText } from '../http.ts';
import { generateId } from '../ids.ts';
import { parseJson } from '../json.ts';
import { withRetries } from '../retry.ts';
import type { Call } from './calls.ts';
import { insertFileNames } from './field-errors.ts';

export interface Connection {
  baseUrl: string;
  getCredential: () => string | undefined | Promise<string>;
  retries: number;
  stallMs: number;
  send: SendText;
}

export function normalizeBaseUrl(url: string): string {
  const parsed = /^\s*https?:\/\/[^/]/i.test(url) ? new URL(url) : undefined;
  if (!parsed) throw new TypeError(`The Tollgate URL must start with https:// or http://, but is "${url}"`);
  return parsed.origin + parsed.pathname.replace(/\/+$/, '');
}

function buildQueryString(fields: Record<string, unknown>): string {
  const definedFields = Object.entries(fields).filter(([, value]) => value !== undefined);
  return definedFields.length > 0 ? `?${new URLSearchParams(definedFields as string[][])}` : '';
}

function parseResponse(response: HttpResponse, baseUrl: string, request: object): unknown {
  const json = parseJson(response.text);
  if (response.status === 204 || (isSuccess(response) && json)) return json;
  const { code, detail, field, orderId, rejected } = (json ?? {}) as Partial<Problem>;
  const details = { status: response.status, field, orderId, rejected, retryAfterMs: parseRetryAfterMs(response) };
  if (code && detail) throw new TollgateError(code, insertFileNames(detail, request), details);
  const message = `${baseUrl} returned HTTP ${response.status} with a body that is not a Tollgate response`;
  throw new TollgateError('unexpected_reply', message, details);
}

export function sendCall(connection: Connection, { name, path, input }: Call): Promise<unknown> {
  const { signal, onRetry, idempotencyKey: callerKey, retries = connection.retries, ...fields } = input;
  const [method, , keyPolicy]: Endpoint = endpoints[name];
  const idempotencyKey = keyPolicy && (callerKey ?? (keyPolicy === 'optional' ? undefined : generateId()));
  const body = method === 'GET' || method === 'DELETE' ? undefined : JSON.stringify(fields);
  const url = connection.baseUrl + path + (body ? '' : buildQueryString(fields));

  async function sendRequest(): Promise<unknown> {
    const credential = (await connection.getCredential())?.trim();
    const headers = {
      ...(credential && { authorization: `Bearer ${credential}` }),
      ...(body && { 'content-type': 'application/json' }),
      ...(idempotencyKey !== undefined && { 'idempotency-key': idempotencyKey }),
    };
    const response = await connection.send({ method, url, headers, body, signal, stallMs: connection.stallMs });
    return parseResponse(response, connection.baseUrl, fields);
  }

  return withRetries(sendRequest, { retries, signal, onRetry });
}
