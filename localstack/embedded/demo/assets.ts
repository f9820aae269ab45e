import { readFile } from 'node:fs/promises';
import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import { Hono } from 'hono';
import type { Invocable } from '../runner/local-function.ts';
import { resolvePackagePath } from '../runner/package-files.ts';

const assets = { 'main.js': 'text/javascript', 'tools.css': 'text/css' };
const TAGS = '<link rel="stylesheet" href="_local/tools.css"><script type="module" src="_local/main.js"></script>';

/** Serves the console's local tools without authentication: a script tag sends no key, and they hold no secret. */
export function createAssetRoutes(): Hono {
  const app = new Hono();
  for (const [name, type] of Object.entries(assets)) {
    const headers = { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-cache' };
    app.get(
      `/${name}`,
      async () => new Response(await readFile(resolvePackagePath(`dist/local/${name}`), 'utf8'), { headers }),
    );
  }
  return app;
}

/** The `api` function, with the local tools added to its console page. */
export function withLocalTools(api: Invocable): Invocable {
  return {
    async invoke<Result>(event: APIGatewayProxyEvent): Promise<Result> {
      const response = await api.invoke<APIGatewayProxyResult>(event);
      return (
        event.path === '/' ? { ...response, body: response.body?.replace('</head>', `${TAGS}</head>`) } : response
      ) as Result;
    },
  };
}
