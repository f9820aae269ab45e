import { readFile } from 'node:fs/promises';
import { ZipBuffer } from 'node:zlib';
import type { Download } from 'playwright-core';
import { expect, test } from 'vitest';
import { parseKeyId } from '../../../contract/api-keys.ts';
import {
  type ConsoleHarness,
  clickButton,
  createFile,
  getButton,
  navigateTo,
  POLL_OPTIONS,
  submitDialog,
  waitForText,
} from './fixture.ts';
import { holdRequest, patchResponses, triggerRefresh } from './requests.ts';

const isStoreRead = (url: URL) => url.searchParams.has('response-content-disposition');

/** Returns each entry's text by path. */
const readArchive = (bytes: Buffer) =>
  Object.fromEntries(
    Array.from(new ZipBuffer(bytes).entries(), ([path, entry]) => [path, entry.contentSync().toString()]),
  );

export function defineActionTests(harness: ConsoleHarness) {
  test("twelve downloads in a row all arrive from a slow store, and a store's error is a message", async () => {
    const { api, key } = await harness.createCustomer(20);
    const names = Array.from({ length: 12 }, (_, index) => `${index}.txt`);
    const { id } = await api.submit({ files: names.map((name) => createFile(name)) });
    const page = await harness.openSignedIn(key, `orders/${id}`);
    const downloads: Download[] = [];
    page.on('download', (download) => downloads.push(download));
    const allRequested = Promise.withResolvers<void>();
    let requestCount = 0;
    await page.route(isStoreRead, async (route) => {
      if (++requestCount === names.length) allRequested.resolve();
      await allRequested.promise;
      await route.continue();
    });
    await waitForText(page, '12 of 12 uploaded');
    await page.locator('td [aria-label^=Download]').evaluateAll((buttons) => buttons.map((button) => button.click()));
    await expect
      .poll(() => downloads.map((file) => file.suggestedFilename()).sort(), POLL_OPTIONS)
      .toEqual(names.toSorted());

    await page.route(isStoreRead, (route) =>
      route.fulfill({ status: 403, contentType: 'application/xml', body: '<Error/>' }),
    );
    await clickButton(page, 'Download 0.txt');
    await waitForText(page, '"0.txt" could not be downloaded');
    await waitForText(page, '12 of 12 uploaded');
  });

  test('Download all keeps directories and duplicate names, retries, and streams a large archive to disk', async () => {
    const { api, key } = await harness.createCustomer(10);
    const names = ['day 1/상악.stl', 'scan.stl', 'SCAN.stl', 'day 1'];
    const { id } = await api.submit({ files: names.map((name) => createFile(name)) });
    await harness.admin.uploadResults(id, { files: [createFile('out/a'), createFile('out/b')] });
    const { results } = await harness.admin.completeOrder(id);
    const page = await harness.openSignedIn(key, `orders/${id}`);
    await page.route(isStoreRead, (route) => route.abort(), { times: 1 });
    const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Download all files')]);
    expect([download.suggestedFilename(), readArchive(await readFile(await download.path()))]).toEqual([
      `${id}-files.zip`,
      { 'day 1/상악.stl': names[0], 'scan.stl': names[1], 'SCAN (2).stl': names[2], 'day 1 (2)': names[3] },
    ]);

    await page.route(isStoreRead, (route) => route.fulfill({ status: 404 }), { times: 1 });
    await clickButton(page, 'Download all results');
    await waitForText(page, 'The archive was not saved. "out/a" could not be downloaded');

    // A headless browser has no save dialog.
    const largeResults = results.map((file) => ({ ...file, size: 2 ** 30 }));
    await patchResponses(page, `**/${id}`, { results: largeResults });
    await triggerRefresh(page);
    await waitForText(page, '1 GiB');
    const written = page.evaluate(() => {
      const { readable, writable } = new TransformStream();
      window.showSaveFilePicker = async () => ({ createWritable: async () => writable });
      return new Response(readable).bytes().then((bytes) => [...bytes]);
    });
    await clickButton(page, 'Download all results');
    expect(readArchive(Buffer.from(await written))).toEqual({ 'out/a': 'out/a', 'out/b': 'out/b' });
  });

  test('a dialog that was closed during its request still shows the error or the secret', async () => {
    const { accountId } = await harness.createCustomer(1);
    const page = await harness.openSignedIn(harness.stack.adminKey, `accounts/${accountId}`);
    const dialog = page.getByRole('dialog');
    async function submitAndClose() {
      const creation = await holdRequest(page, 'POST', '**/v1/keys');
      await submitDialog(page, 'New key', 'Create key');
      const route = await creation.route;
      await page.keyboard.press('Escape');
      await dialog.waitFor({ state: 'detached' });
      return route;
    }
    const readKey = async () => {
      const key = await dialog.getByLabel('Key', { exact: true }).inputValue();
      await clickButton(dialog, 'Done');
      return key;
    };
    await (await submitAndClose()).fulfill({ status: 418 });
    await waitForText(dialog, 'This may have gone through');
    await clickButton(dialog, 'Close');
    await (await submitAndClose()).continue();
    expect(await readKey()).toMatch(/^tg_/);

    const route = await submitAndClose();
    await navigateTo(page, 'Webhooks');
    await getButton(page, 'New webhook').waitFor();
    await route.continue();
    expect(await readKey()).toMatch(/^tg_/);
  });

  test('free orders, a taken account id and the last admin key are announced first', async () => {
    const { api, accountId } = await harness.createCustomer(1);
    await api.createOrder({ draft: true, files: [] });
    const { key } = await harness.admin.createKey({ role: 'admin' });
    const page = await harness.openSignedIn(key, `accounts/${accountId}`);
    const dialog = page.getByRole('dialog');
    await clickButton(page, 'Stop charging');
    await waitForText(dialog, /1 waiting order.*start now, for free/);
    await clickButton(dialog, 'Close');

    await navigateTo(page, 'Accounts');
    await clickButton(page, 'New account');
    await dialog.getByLabel('Account id').fill(accountId);
    await clickButton(dialog, 'Open account');
    await waitForText(dialog, `The account ${accountId} exists already`);
    await clickButton(dialog, 'Close');

    const items = (await Array.fromAsync(harness.admin.paginate('listKeys'))).filter(
      ({ id }) => id === parseKeyId(key),
    );
    await patchResponses(page, /v1\/keys(\?|$)/, { items, cursor: undefined });
    await navigateTo(page, 'Keys');
    await clickButton(page, 'Revoke');
    await waitForText(dialog, /You are signed in with this key.*last admin key/);
    await clickButton(dialog, 'Revoke for good');
    await waitForText(page, 'You have revoked the key');
  });
}
