import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { basename, dirname } from 'node:path';
import { build, type Plugin } from 'esbuild';
import type { Browser, BrowserContext } from 'playwright-core';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { launchBrowser } from '../../support/browser.ts';
import { createPagePool, type PagePool } from '../../support/page-pool.ts';

const SCRIPT = `
  import Uppy from '@uppy/core';
  import Dashboard from '@uppy/dashboard';
  import '@uppy/core/css/style.min.css';
  import '@uppy/dashboard/css/style.min.css';
  import { Tollgate } from './client/index.ts';
  import TollgateUploader from './client/uppy.ts';
  Object.assign(window, { Uppy, Dashboard, Tollgate, TollgateUploader });
`;

const HTML = `<!doctype html><link rel="stylesheet" href="/stdin.css"><script type="module" src="/stdin.js"></script>
  <input id="picker" type="file" multiple><div id="dashboard"></div>`;

const TYPES = { js: 'text/javascript', css: 'text/css' };

/** The console depends on a newer, hoisted Preact, so npm gives each Uppy package a copy, and hooks need exactly one. */
const dedupePreact: Plugin = {
  name: 'one-preact',
  setup({ onResolve, resolve }) {
    const resolveDir = dirname(createRequire(import.meta.url).resolve('@uppy/dashboard'));
    onResolve({ filter: /^preact(\/|$)/ }, ({ path, kind, pluginData }) =>
      pluginData ? undefined : resolve(path, { kind, resolveDir, pluginData: true }),
    );
  },
};

/** An operator's site, on a separate origin so that CORS applies. */
export function useSite() {
  const files = new Map([['blank', '']]);
  const server = createServer(({ url }, response) => {
    const name = basename(url);
    response
      .writeHead(200, { 'content-type': TYPES[name.split('.').pop()] ?? 'text/html', 'cache-control': 'max-age=3600' })
      .end(files.get(name) ?? HTML);
  });
  const getOrigin = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  let browser: Browser;
  let pagePool: PagePool;

  beforeAll(async () => {
    const stdin = { contents: SCRIPT, resolveDir: '.' };
    const built = await build({
      stdin,
      plugins: [dedupePreact],
      outdir: 'unwritten',
      format: 'esm',
      bundle: true,
      minify: true,
      splitting: true,
      write: false,
    });
    for (const { path, text } of built.outputFiles) files.set(basename(path), text);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    browser = await launchBrowser();
    pagePool = createPagePool(browser, `${getOrigin()}/blank`);
  });

  afterEach(() => pagePool.releasePages());

  afterAll(async () => {
    await browser?.close();
    server.close().closeAllConnections();
  });

  /** Pages of one context share their storage and locks, as tabs do. */
  async function openPage(sharedContext?: BrowserContext) {
    const page = await (sharedContext?.newPage() ?? pagePool.acquirePage());
    await page.goto(getOrigin());
    return page;
  }

  return { getOrigin, openPage };
}
