import { readStoredKey } from '../session/credential.ts';

export async function callLocalRoute<ResponseBody>(method: string, path: string, body?: object): Promise<ResponseBody> {
  const headers = { authorization: `Bearer ${readStoredKey()}` };
  const response = await fetch(`_local/${path}`, { method, headers, body: body && JSON.stringify(body) });
  const responseBody = await response.json();
  if (!response.ok) throw new Error(responseBody.detail);
  return responseBody;
}
