import type { EventEmitter } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import XMLBuilder from 'fast-xml-builder';
import { XMLParser } from 'fast-xml-parser';
import { readBody } from '../serve.ts';
import type { Store } from '../store.ts';
import type { Blobs } from './blobs.ts';
import { Digests } from './digests.ts';

export interface Service {
  store: Store;
  blobs: Blobs;
  /** Emits a record for each new object, under `created/<bucket>`. */
  events: EventEmitter;
  region: string;
  now: () => number;
}

export interface S3Request extends Service {
  request: IncomingMessage;
  response: ServerResponse;
  headers: Record<string, string | undefined>;
  query: Record<string, string | undefined>;
  /** As sent, still percent-encoded. */
  path: string;
  bucket: string;
  key: string;
}

export interface S3Response {
  status?: number;
  headers?: OutgoingHttpHeaders;
  xml?: object;
  body?: Readable;
}

export function parseRequest(service: Service, request: IncomingMessage, response: ServerResponse): S3Request {
  // URL would resolve the dot segments that a key may contain.
  const [path = '', ...search] = (request.url ?? '').split('?');
  const query = Object.fromEntries(new URLSearchParams(search.join('?')));
  const headers = request.headers as S3Request['headers'];
  return { ...service, request, response, headers, query, path, ...parseObjectPath(path) };
}

export function parseObjectPath(path: string): { bucket: string; key: string } {
  const [bucket = '', ...key] = decodeURIComponent(path).replace(/^\//, '').split('/');
  return { bucket, key: key.join('/') };
}

/** A presigner moves most `x-amz-` headers into the query. S3 honours them there, checksums excepted. */
export function getAmzHeader(call: S3Request, name: string): string | undefined {
  return call.headers[name] ?? call.query[name];
}

const LIST_ELEMENTS = /^(Part|Object|CORSRule|AllowedOrigin|AllowedMethod|AllowedHeader|ExposeHeader)$/;
const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (name) => LIST_ELEMENTS.test(name),
});
const builder = new XMLBuilder();

export async function readXml<T>(call: S3Request, digests = new Digests(call.headers)): Promise<Partial<T>> {
  const body = await readBody(call.request, call.response);
  digests.update(body);
  await digests.verify();
  return parser.parse(body);
}

export function toXml(document: object): string {
  return `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build(document)}`;
}
