import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Locator } from 'playwright-core';
import { expect, test } from 'vitest';
import { limits } from '../../../contract/limits.ts';
import { routes } from '../../../contract/routes.ts';
import { DIST, listFilesRecursively } from '../../../scripts/build/dist.ts';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFilePayload,
  expectAccessible,
  getButton,
  navigateTo,
  waitForText,
} from './fixture.ts';

export function defineServingTests(harness: ConsoleHarness) {
  test('it works under a stage path, in at most 60 kB and without the local tools', async () => {
    const { origin, unexpectedPaths } = harness.stageProxy;
    const page = await harness.openPage(`${origin}/prod#key=${harness.stack.adminKey}`);
    await waitForText(page, 'Drop files');
    expect(page.url()).toBe(`${origin}/prod/`);
    expect(await page.getByText('Local stack').count()).toBe(0);

    const urls: string[] = await page.evaluate(
      '[location.href, ...performance.getEntriesByType("resource").map(({ name }) => name)]',
    );
    const assets = urls.filter((url) => !url.includes('/v1/'));
    const sizes = await Promise.all(assets.map(async (url) => gzipSync(await (await fetch(url)).arrayBuffer()).length));
    expect(assets.join()).toMatch(/main-\w+\.js/);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(60_000);

    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('a.txt'));
    await clickButton(page, 'Upload 1 file');
    await waitForText(page, '1 of 1 uploaded');
    await navigateTo(page, 'Orders');
    await waitForText(page, 'Newest first');
    expect(await page.evaluate('performance.getEntriesByType("navigation")[0].name')).not.toContain('/prod/');
    await page.evaluate('history.go(-2)');
    await waitForText(page, 'Files go straight to storage');
    expect(page.url()).toBe(`${origin}/prod/`);
    expect(unexpectedPaths).toEqual([]);
  });

  test('the reference lists every operation and links to its schemas', async () => {
    const page = await harness.openPage(`${harness.stageProxy.origin}/prod/docs#createOrder`);
    await waitForText(page, `TOLLGATE_URL=${harness.stageProxy.origin}/prod`);
    await waitForText(page.locator('#createOrder'), 'curl -X POST "$TOLLGATE_URL/v1/orders"');
    expect(await page.locator('.method').count()).toBe(Object.keys(routes).length);
    await page.locator('#createOrder').getByRole('link', { name: 'Order', exact: true }).click();
    await waitForText(page.locator('#Order'), 'missingSlots');
    await page.getByLabel('Find an operation').fill('CREATEORDER');
    await expect.poll(() => page.locator('.method').count()).toBe(2);
    await expectAccessible(page);
    expect(harness.stageProxy.unexpectedPaths).toEqual([]);
  });

  test('no deployed file references the local routes', () => {
    const findLocalRouteReferences = (directory: string) =>
      listFilesRecursively(join(DIST, directory)).filter((path) =>
        /_local\/|confirm-race/.test(readFileSync(path, 'utf8')),
      );
    expect(findLocalRouteReferences('lambda')).toEqual([]);
    expect(findLocalRouteReferences('local')).not.toEqual([]);
  });

  test.each([
    ['PUT', 'worker'],
    ['POST', 'confirm-race'],
  ])('%s /_local/%s is for admins', async (method, path) => {
    const getStatus = async (key: string) =>
      (
        await fetch(`${harness.stack.url}/_local/${path}`, {
          method,
          headers: { authorization: `Bearer ${key}` },
          body: '{"state":"on"}',
        })
      ).status;
    expect([await getStatus(''), await getStatus(harness.stack.demoKey)]).toEqual([401, 403]);
  });

  test('signing in and out by keyboard stores the key only in sessionStorage', async () => {
    const page = await harness.openPage('/');
    await waitForText(page, 'API key or token');
    await page.keyboard.press('Tab');
    await page.keyboard.type('wrong');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').waitFor();
    await expectAccessible(page);
    await page.getByLabel('API key').fill(` Bearer ${harness.stack.demoKey} `);
    await page.keyboard.press('Enter');
    await waitForText(page, 'Drop files');
    expect(await page.evaluate('[localStorage.length, document.cookie, sessionStorage.length]')).toEqual([0, '', 1]);
    await clickButton(page, 'Sign out');
    await waitForText(page, 'API key or token');
    expect(await page.evaluate('sessionStorage.length')).toBe(0);
  });

  test('an order is uploaded, shared and confirmed by keyboard alone', async () => {
    const page = await harness.openPage(`/#key=${(await harness.createCustomer(10)).key}`);
    const isFocused = (button: Locator) => button.evaluate((element) => element === document.activeElement);
    async function pressButton(name: string) {
      const button = getButton(page, name).and(page.locator(':enabled'));
      for (let tabCount = 0; !(await isFocused(button)); tabCount++) {
        expect(tabCount, `Tab presses to reach ${name}`).toBeLessThan(40);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    }
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), pressButton('Choose files')]);
    await chooser.setFiles(createFilePayload('a'));
    await pressButton('Upload 1 file');
    await getButton(page, 'Remove a').waitFor();
    await pressButton('Share');
    await pressButton('Create link');
    await pressButton('Done');
    expect(await isFocused(getButton(page, 'Share'))).toBe(true);
    await pressButton('Confirm order');
    await waitForText(page, 'The job is under way');
  });

  test('the longest account id leaves every table inside the window, and an invalid one is explained', async () => {
    const accountId = 'x'.repeat(limits.accountIdChars);
    await harness.admin.putAccount(accountId);
    await harness.admin.createKey({ role: 'account', accountId });
    await harness.admin.createOrder({ accountId, draft: true, files: [] });
    const page = await harness.openPage(`/#key=${harness.stack.adminKey}`);
    for (const section of ['Keys', 'Orders', 'Accounts']) {
      await navigateTo(page, section);
      await page.getByRole('heading', { name: section }).waitFor();
      await waitForText(page, accountId);
      const { x, width } = await page.getByRole('table').boundingBox();
      expect(x + width, section).toBeLessThan(page.viewportSize().width);
    }
    await clickButton(page, 'New account');
    await page.getByLabel('Account id').fill('é');
    await clickButton(page, 'Open account');
    await waitForText(page, /^The id must be 1 to \d+ printable/);
  });
}
