import { readFileSync } from 'node:fs';
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { Tollgate } from '../../../client/node/index.ts';
import { MiB } from '../../../contract/limits.ts';
import { launchBrowser } from '../../support/browser.ts';
import { createPagePool, type PagePool } from '../../support/page-pool.ts';
import { type Stack, startTestStack } from '../../support/stack.ts';
import { startIssuer } from './issuer.ts';
import { startStageProxy } from './stage-proxy.ts';

export const HTML_PAYLOAD = '<img src=x onerror=alert(1)>';
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };
export const POLL_OPTIONS = { timeout: 30_000 };

const maxUnfundedBytes = 100 * MiB;
const kinds = {
  default: { price: 1, pricePerFile: 1 },
  'dental-scan': { price: 3, slots: { upper: { extensions: ['stl'] }, lower: { extensions: ['stl'] } } },
  mesh: { price: 1, pricePerUnit: 3, unit: 'layer', inspect: true, maxAttempts: 1 },
  transcription: { price: 1, pricePerUnit: 2, unit: 'minute', cancelBeforeClaim: true, deleteAfterDays: 30 },
};

/**
 * Shares one stack and one browser among the console's tests. An uncaught error, a CSP violation, a key in a URL or a
 * script dialog fails the test.
 */
export function useConsoleHarness() {
  let pagePool: PagePool;
  let directory: string;
  let accountCount = 0;
  const pageErrors: string[] = [];
  const services = {} as {
    stack: Stack;
    admin: Tollgate;
    stageProxy: Awaited<ReturnType<typeof startStageProxy>>;
    issuer: Awaited<ReturnType<typeof startIssuer>>;
  };

  const resources = new AsyncDisposableStack();
  beforeAll(async () => {
    services.stageProxy = resources.use(await startStageProxy(() => services.stack));
    services.issuer = resources.use(await startIssuer());
    const settings = {
      kinds,
      maxUnfundedBytes,
      jwt: services.issuer.settings,
      corsOrigins: [services.stageProxy.origin],
      replication: { maxAttempts: 1 },
      sweepSeconds: 3600,
    };
    services.stack = resources.adopt(await startTestStack({ settings }), (stack) => stack.stop());
    pagePool = createPagePool(resources.use(await launchBrowser()), `${services.stack.url}/health`);
    services.admin = new Tollgate({ url: services.stack.url, key: services.stack.adminKey });
    directory = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-console-'))).path;
  });
  afterEach(async () => {
    await pagePool.releasePages();
    expect(pageErrors.splice(0)).toEqual([]);
  });
  afterAll(() => resources.disposeAsync());

  async function openPage(url: string, options: BrowserContextOptions = {}) {
    const page = await pagePool.acquirePage(options);
    page.on('pageerror', (error) => pageErrors.push(error.message));
    page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && pageErrors.push(message.text()));
    page.on('request', (request) => /tg_[0-9a-f]/.test(request.url()) && pageErrors.push('A key was in a URL.'));
    // Enabling interception per file chooser would race with the click that opens it.
    page.on('filechooser', () => {});
    page.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') pageErrors.push(`A script ran: ${dialog.message()}`);
      return dialog.accept();
    });
    await page.goto(new URL(url, services.stack.url).href);
    return page;
  }

  /** Opens `route`, such as `orders/ord_1`, in one page load. */
  async function openSignedIn(key: string, route: string, options?: BrowserContextOptions) {
    const page = await openPage(`/#key=${key}`, options);
    await page.goto(`${services.stack.url}/#/${route}`);
    return page;
  }

  async function createCustomer(amount: number) {
    const accountId = `customer-${++accountCount}`;
    await services.admin.putAccount(accountId);
    await services.admin.addCredits(accountId, { amount });
    const { key } = await services.admin.createKey({ role: 'account', accountId });
    return { accountId, key, api: new Tollgate({ url: services.stack.url, key }) };
  }

  async function writeTempFile(name: string, contents: string | Uint8Array) {
    const path = join(directory, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, contents);
    return path;
  }

  return Object.assign(services, {
    openPage,
    openSignedIn,
    createCustomer,
    writeTempFile,
    maxUnfundedBytes,
  });
}

export type ConsoleHarness = ReturnType<typeof useConsoleHarness>;
type Scope = Page | Locator;

export const getButton = (scope: Scope, name: string) => scope.getByRole('button', { name, exact: true });
export const clickButton = (scope: Scope, name: string) => getButton(scope, name).click();
export const waitForText = (scope: Scope, text: string | RegExp) =>
  scope.getByText(text).filter({ visible: true }).first().waitFor();
export const navigateTo = (page: Page, name: string) =>
  page.getByRole('navigation').getByRole('link', { name }).click();
export const getOrderId = (page: Page) => page.url().split('/').at(-1) as string;
export const createFilePayload = (name: string, text = name) => ({ name, mimeType: '', buffer: Buffer.from(text) });

export const createFile = (name: string, text = name) => ({ name, data: Buffer.from(text) });

export async function submitDialog(page: Page, opener: string, submitLabel: string) {
  await clickButton(page, opener);
  await clickButton(page.getByRole('dialog'), submitLabel);
}

export async function signOutDuringUpload(page: Page) {
  await submitDialog(page, 'Sign out', 'Stop the upload');
}

export async function chooseFiles(page: Page, opener: Locator, files: Parameters<Locator['setInputFiles']>[0]) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), opener.click()]);
  await chooser.setFiles(files);
}

/** Simulates an OS-level drag, because a synthetic DOM event cannot contain a directory. */
export async function dropFiles(page: Page, zone: Locator, files: string[]) {
  const box = await zone.boundingBox();
  const session = await page.context().newCDPSession(page);
  const drag = { x: box.x + 20, y: box.y + 20, data: { items: [], files, dragOperationsMask: 1 } };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
    await session.send('Input.dispatchDragEvent', { type, ...drag });
}

/** The minified build, because each page load parses it again. */
const AXE_SOURCE = `${readFileSync(new URL(import.meta.resolve('axe-core/axe.min.js')), 'utf8')};0`;

export async function expectAccessible(page: Page) {
  if (!(await page.evaluate('!!globalThis.axe'))) await page.evaluate(AXE_SOURCE);
  const violations = await page.evaluate(`axe.run({ resultTypes: ['violations'] }).then(({ violations }) =>
    violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .map(({ id, nodes }) => id + ': ' + nodes[0].html))`);
  expect(violations).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth - innerWidth')).toBeLessThanOrEqual(0);
}
