import type { APIGatewayProxyResult } from 'aws-lambda';
import type { Caller } from '../../../contract/types/access.ts';
import type { Invocable } from './local-function.ts';
import { fromProxyResult, toProxyEvent } from './proxy-event.ts';

interface ApiRequest {
  method?: string;
  headers: Record<string, string>;
  body?: object;
}

/** Invokes the function directly, so it works before the gateway opens. */
export async function callApi(api: Invocable, path: string, { body, ...init }: ApiRequest): Promise<Response> {
  const request = new Request(`http://127.0.0.1${path}`, { ...init, body: body && JSON.stringify(body) });
  const event = await toProxyEvent(request, { resource: '/{proxy+}', pathParameters: { proxy: path.slice(1) } });
  return fromProxyResult(await api.invoke<APIGatewayProxyResult>(event));
}

export async function parseResponse<Result>(response: Response): Promise<Result> {
  if (response.ok) return (await response.json()) as Result;
  throw new Error(`The API returned ${response.status}: ${await response.text()}`);
}

/** Resolves to undefined if the API rejects `authorization`. */
export async function authenticateCaller(api: Invocable, authorization: string): Promise<Caller | undefined> {
  const response = await callApi(api, '/v1/me', { headers: { authorization } });
  return response.status === 401 ? undefined : parseResponse(response);
}
