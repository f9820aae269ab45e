import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { AWS_ACCOUNT_ID } from './services.ts';

export interface Resource {
  /** As API Gateway names it, such as `/{proxy+}`. */
  resource: string;
  pathParameters: Record<string, string> | null;
}

const toRecordOrNull = <Value>(entries: [string, Value][]): Record<string, Value> | null =>
  entries.length > 0 ? Object.fromEntries(entries) : null;

/** The REST API's proxy event. The stage is not part of the path, as behind a custom domain. */
export async function toProxyEvent(request: Request, target: Resource): Promise<APIGatewayProxyEvent> {
  const { pathname: path, searchParams: query, host, port } = new URL(request.url);
  const forwarded = { 'x-forwarded-for': '127.0.0.1', 'x-forwarded-port': port, 'x-forwarded-proto': 'http' };
  const headers = { ...Object.fromEntries(request.headers), ...forwarded };
  const requestContext = {
    accountId: AWS_ACCOUNT_ID,
    apiId: 'local',
    stage: 'local',
    domainName: host,
    path,
    resourcePath: target.resource,
    httpMethod: request.method,
    protocol: 'HTTP/1.1',
    requestId: randomUUID(),
    requestTimeEpoch: Date.now(),
    identity: { sourceIp: '127.0.0.1', userAgent: request.headers.get('user-agent') },
  };
  return {
    ...target,
    path,
    httpMethod: request.method,
    headers,
    multiValueHeaders: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value]])),
    queryStringParameters: toRecordOrNull([...query]),
    multiValueQueryStringParameters: toRecordOrNull(
      [...new Set(query.keys())].map((name) => [name, query.getAll(name)]),
    ),
    stageVariables: null,
    requestContext: requestContext as APIGatewayProxyEvent['requestContext'],
    body: Buffer.from(await request.arrayBuffer()).toString() || null,
    isBase64Encoded: false,
  };
}

export function fromProxyResult(result: APIGatewayProxyResult): Response {
  const headers = new Headers();
  for (const [name, values] of Object.entries({ ...result.headers, ...result.multiValueHeaders })) {
    for (const value of [values].flat()) headers.append(name, String(value));
  }
  const body = result.body ? Buffer.from(result.body, result.isBase64Encoded ? 'base64' : 'utf8') : null;
  if (body) headers.set('content-length', String(body.length));
  return new Response(body, { status: result.statusCode, headers });
}
