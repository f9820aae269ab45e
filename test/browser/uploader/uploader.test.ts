import { appendFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { generateBytes, listSentParts, PART_BYTES, POLL_OPTIONS, useStack } from '../../client/fixture.ts';
import { claimInspection } from '../../client/inspector.ts';
import { createSubmissionHelpers } from '../../client/submission-fixture.ts';
import { skipBrowser } from '../../support/browser.ts';
import { hashSha256 } from '../../support/bytes.ts';
import { useSite } from './site.ts';

describe.skipIf(skipBrowser)('in Chromium, from another origin', () => {
  const site = useSite();
  const harness = useStack(() => ({ corsOrigins: [site.getOrigin()] }));
  const { holdRequest, expectStatuses } = createSubmissionHelpers(harness);
  const getClientOptions = () => ({ url: harness.proxy.url, key: harness.key });
  const largeContent = generateBytes(2 * PART_BYTES + 1);

  async function submitInPage(page: Page, paths: string[], options = {}) {
    await page.setInputFiles('#picker', paths);
    return page.evaluate(
      (settings) => {
        window.retries = [];
        const onProgress = ({ sentBytes }) => Object.assign(window, { sentBytes });
        const onRetry = ({ code }) => retries.push(code);
        const submitted = new Tollgate(settings).submit({ files: picker.files, onProgress, onRetry });
        picker.value = '';
        return submitted.catch(({ code }) => ({ code }));
      },
      { ...getClientOptions(), ...options },
    );
  }

  describe('the client', () => {
    test('it uploads with no XMLHttpRequest and no Wasm compilation', async () => {
      const page = await site.openPage();
      await page.evaluate(() => {
        delete window.XMLHttpRequest;
        WebAssembly.compile = () => Promise.reject(new WebAssembly.CompileError('Disallowed by the embedder'));
      });
      const paths = [harness.writeFile('portable.stl', largeContent), harness.writeFile('small.txt', 'small')];
      const { id, status } = await submitInPage(page, paths);
      expect(status).toBe('PROCESSING');
      expect(await harness.getStoredHashes(id)).toEqual([largeContent, 'small'].map(hashSha256));
      expect(
        await page.evaluate(() =>
          performance
            .getEntriesByType('resource')
            .map(({ name }) => name)
            .join(),
        ),
      ).toContain('portable-hashers');
    });

    test('a multipart upload is interrupted, and resumes after a reload', async () => {
      const page = await site.openPage();
      const paths = [harness.writeFile('상악 big.stl', largeContent), harness.writeFile('empty.txt', '')];
      harness.proxy.rules.push(({ name, part }) => (name === 'PUT' && part > 1 ? 'cut' : undefined));
      const interruptedUpload = submitInPage(page, paths).catch(() => 'unloaded');
      const getState = async () => [
        harness.proxy.filterRequests('PUT').filter(({ status }) => status === 200).length,
        await page.evaluate(() => window.retries?.[0]),
      ];
      await expect.poll(getState, POLL_OPTIONS).toEqual([2, 'network']);
      await page.reload();
      expect(await interruptedUpload).toBe('unloaded');
      expect(await page.evaluate(() => Object.keys(localStorage).join())).toMatch(/^(tollgate:resume:\w{64},?){2}$/);

      harness.proxy.reset();
      const order = await submitInPage(page, paths);
      expect(listSentParts(harness.proxy).filter(Boolean)).toEqual([2, 3]);
      expect(await page.evaluate(() => [sentBytes, localStorage.length])).toEqual([largeContent.length, 0]);
      expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256(largeContent), hashSha256('')]);
      await harness.expectOneOrderChargedOnce();
    });

    test("another tab's order is not cancelled while it runs, and replaced once that tab is closed", async () => {
      const firstTab = await site.openPage();
      const secondTab = await site.openPage(firstTab.context());
      const [confirmation, shared] = [holdRequest('confirmOrder'), harness.writeFile('shared', 's')];
      const unfinished = submitInPage(firstTab, [shared, harness.writeFile('a', 'a')]).catch(() => 'closed');
      await confirmation.arrived;
      await submitInPage(secondTab, [shared, harness.writeFile('b', 'b')]);
      await expectStatuses('WAITING', 'PROCESSING');
      await firstTab.close();
      expect(await unfinished).toBe('closed');
      await expect
        .poll(() => secondTab.evaluate(async () => (await navigator.locks.query()).held), POLL_OPTIONS)
        .toEqual([]);
      await submitInPage(secondTab, [shared, harness.writeFile('a', 'corrected')]);
      await expectStatuses('CANCELLED', 'PROCESSING', 'PROCESSING');
    });

    test('a file is matched by its SHA-256', async () => {
      const order = await harness
        .createClient()
        .createOrder({ files: [{ name: 'a', size: 5, sha256: hashSha256('right') }] });
      const matchIds = await (await site.openPage()).evaluate(
        async ({ order, ...options }) => {
          const files = ['wrong', 'right'].map((content) => new File([content], 'a'));
          return (await new Tollgate(options).matchFiles(order, { files })).map((file) => file?.id);
        },
        { ...getClientOptions(), order },
      );
      expect(matchIds).toEqual([undefined, order.files[0].id]);
    });

    test('a stalled PUT is sent again', async () => {
      const page = await site.openPage();
      harness.proxy.fail('PUT', 'stall');
      expect(await submitInPage(page, [harness.writeFile('a', 'a')], { stallMs: 1000 })).toMatchObject({
        status: 'PROCESSING',
      });
      expect(await page.evaluate(() => retries)).toContain('stalled');
    });

    test('time offline consumes no retries', async () => {
      const page = await site.openPage();
      await submitInPage(page, [harness.writeFile('loads the hasher', 'a')]);
      await page.context().setOffline(true);
      const submitted = submitInPage(page, [harness.writeFile('a', 'a')], { retries: 1 });
      await page.waitForFunction(() => retries.length === 1);
      // Longer than the one retry would wait.
      await page.waitForTimeout(600);
      await page.context().setOffline(false);
      expect(await submitted).toMatchObject({ status: 'PROCESSING' });
    });

    test('a file that changes on disk is detected', async () => {
      const path = harness.writeFile('a', 'before');
      harness.proxy.rules.push(({ name }) => void (name === 'createOrder' && appendFileSync(path, 'more')));
      expect(await submitInPage(await site.openPage(), [path])).toEqual({ code: 'file_changed' });
      expect(await harness.listOrders()).toMatchObject([{ status: 'WAITING' }]);
    });
  });

  describe('the Uppy Dashboard', () => {
    const mountUppy = (page: Page, pluginOptions = {}) =>
      page.evaluate(
        (options) => {
          window.uppy = new Uppy()
            .use(Dashboard, { target: '#dashboard', inline: true })
            .use(TollgateUploader, options);
        },
        { ...getClientOptions(), metadata: { from: 'uppy' }, ...pluginOptions },
      );

    async function startUpload(paths: string[], setupScript = '', pluginOptions = {}) {
      const page = await site.openPage();
      await page.evaluate(setupScript);
      await mountUppy(page, pluginOptions);
      await chooseAndUpload(page, paths);
      return page;
    }

    async function chooseAndUpload(page: Page, paths: string[]) {
      await page.locator('.uppy-Dashboard-input').first().setInputFiles(paths);
      await page.getByRole('button', { name: /^Upload \d file/ }).click();
    }

    async function waitForOrders(page: Page) {
      await page.locator('.uppy-StatusBar.is-complete').waitFor();
      return page.evaluate(() => uppy.getFiles().map((file) => file.response.body.order));
    }

    test('makes one order of its files, showing progress, pausing and resuming', async () => {
      const partStored = harness.stallParts(2, 3);
      const page = await startUpload([harness.writeFile('big.stl', largeContent), harness.writeFile('a.txt', 'a')]);
      await partStored;
      await page.waitForFunction((bytes) => uppy.getFiles()[0].progress.bytesUploaded >= bytes, PART_BYTES);
      await page.locator('.uppy-StatusBar').getByRole('button', { name: 'Pause' }).click();
      harness.proxy.reset();
      await page.locator('.uppy-StatusBar').getByRole('button', { name: 'Resume' }).click();
      const [order, sameOrder] = await waitForOrders(page);
      expect(order).toMatchObject({ id: sameOrder.id, metadata: { from: 'uppy' } });
      expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256(largeContent), hashSha256('a')]);
      await harness.expectOneOrderChargedOnce();
    });

    test('retrying one file after a 402 confirms the whole order', async () => {
      await harness.addCredits(-10);
      const page = await startUpload([harness.writeFile('a.txt', 'a'), harness.writeFile('b.txt', 'b')]);
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      await harness.addCredits(5);
      await page.locator('.uppy-Dashboard-Item').last().getByRole('button', { name: 'Retry upload' }).click();
      expect(await waitForOrders(page)).toMatchObject([{ fileCount: 2 }, { fileCount: 2 }]);
      await harness.expectOneOrderChargedOnce();
    });

    const clickRetry = (page: Page) => page.locator('.uppy-StatusBar').getByRole('button', { name: 'Retry' }).click();

    /** The order is charged, but the page receives an error. */
    function loseConfirmResponses() {
      harness.proxy.rules.push(async ({ name, path }) => {
        if (name !== 'confirmOrder') return undefined;
        await harness.admin.confirmOrder(path.split('/').at(-2));
        return { status: 418, headers: { 'access-control-allow-origin': site.getOrigin() } };
      });
    }

    test.each([
      ['storage is blocked', 'void (Storage.prototype.setItem = () => { throw new Error("blocked"); })'],
      [
        'the page is plain HTTP',
        'Object.defineProperty(window, "isSecureContext", { value: false }); delete Crypto.prototype.subtle; delete Navigator.prototype.locks',
      ],
    ])('a retry with a fresh credential finds its order when %s', async (_, setupScript) => {
      loseConfirmResponses();
      const page = await startUpload([harness.writeFile('a.txt', 'a')], setupScript);
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      const { key } = await harness.admin.createKey({ role: 'account', accountId: harness.accountId });
      await page.evaluate((key) => uppy.getPlugin('Tollgate').setOptions({ key }), key);
      harness.proxy.reset();
      await clickRetry(page);
      await waitForOrders(page);
      await harness.expectOneOrderChargedOnce();
    });

    test('a retry with other units replaces the unpaid order', async () => {
      await harness.addCredits(-10);
      const page = await startUpload([harness.writeFile('a.txt', 'abc')], '', { kind: 'metered', units: 1 });
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      await page.evaluate(() => uppy.getPlugin('Tollgate').setOptions({ units: async ([file]) => file.size }));
      await harness.addCredits(10);
      await clickRetry(page);
      expect(await waitForOrders(page)).toMatchObject([{ units: 3, charged: 7 }]);
      await expectStatuses('CANCELLED', 'PROCESSING');
    });

    test('with autoProceed, two failed uploads that are retried together keep their own orders', async () => {
      await harness.addCredits(-10);
      const page = await startUpload([harness.writeFile('a.txt', 'a')]);
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      await page.evaluate(async () => {
        uppy.setOptions({ autoProceed: true });
        uppy.addFile({ name: 'b.txt', data: new Blob(['b']) });
        await new Promise((resolve) => uppy.once('complete', resolve));
      });
      await harness.addCredits(5);
      await clickRetry(page);
      expect(await waitForOrders(page)).toMatchObject([{ fileCount: 1 }, { fileCount: 1 }]);
      expect(await harness.listOrders()).toHaveLength(2);
    });

    const clickCancel = (page: Page) => page.getByRole('button', { name: 'Cancel' }).first().click();
    const writeFiles = (...names: string[]) => names.map((name) => harness.writeFile(name, name));

    async function addReplacement(page: Page) {
      await page.getByRole('button', { name: 'Add more files' }).click();
      await chooseAndUpload(page, writeFiles('c.txt'));
    }

    async function startUnpaidUpload() {
      await harness.addCredits(-10);
      const page = await startUpload(writeFiles('a.txt', 'b.txt'), '', { autoConfirm: true });
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      return page;
    }

    test('Cancel stops the upload and cancels the order', async () => {
      harness.proxy.fail('PUT', 'stall');
      const page = await startUpload([harness.writeFile('a.txt', 'a')]);
      await expect.poll(() => harness.proxy.filterRequests('PUT'), POLL_OPTIONS).toHaveLength(1);
      const aborted = page.waitForEvent('requestfailed');
      await clickCancel(page);
      expect((await aborted).method()).toBe('PUT');
      await expectStatuses('CANCELLED');
    });

    test('a Cancel that comes after the charge reports the order', async () => {
      const confirmation = holdRequest('confirmOrder');
      const page = await startUpload(writeFiles('a.txt'));
      await confirmation.arrived;
      const [{ id }] = await harness.listOrders();
      await harness.createClient().confirmOrder(id);
      await page.evaluate(() => {
        window.orderIds = [];
        uppy.getPlugin('Tollgate').setOptions({ onAlreadyPaid: (order) => orderIds.push(order.id) });
        uppy.on('upload-success', (_file, { body }) => orderIds.push(body.order.id));
      });
      await clickCancel(page);
      await page.waitForFunction(() => orderIds.length === 2);
      expect(await page.evaluate(() => uppy.getState().info)).toMatchObject([{ message: expect.stringContaining(id) }]);
      expect(await page.evaluate(() => orderIds)).toEqual([id, id]);
    });

    test('after Cancel, the same files and one more make one order', async () => {
      const page = await startUnpaidUpload();
      await clickCancel(page);
      await expectStatuses('CANCELLED');
      await harness.addCredits(5);
      await chooseAndUpload(page, [`${harness.directory}/a.txt`, `${harness.directory}/b.txt`, ...writeFiles('c.txt')]);
      expect(await waitForOrders(page)).toMatchObject(Array(3).fill({ fileCount: 3 }));
      await expectStatuses('CANCELLED', 'PROCESSING');
    });

    test.each([
      ['Retry', clickRetry, 1],
      ['a replacement', addReplacement, 2],
    ])('removing a file cancels the order, and %s makes one new order', async (_, proceed, fileCount) => {
      const page = await startUnpaidUpload();
      await page.evaluate(() => uppy.removeFile(uppy.getFiles()[0].id));
      await expectStatuses('CANCELLED');
      await harness.addCredits(5);
      await proceed(page);
      expect(await waitForOrders(page)).toMatchObject(Array(fileCount).fill({ fileCount }));
      await expectStatuses('CANCELLED', 'PROCESSING');
    });

    test('adding a file to a failed upload cancels the order, and all files make one new order', async () => {
      await harness.addCredits(-10);
      const page = await startUpload(writeFiles('a.txt', 'b.txt'));
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      await harness.addCredits(5);
      await addReplacement(page);
      expect(await waitForOrders(page)).toMatchObject(Array(3).fill({ fileCount: 3 }));
      await expectStatuses('CANCELLED', 'PROCESSING');
    });

    test('removing a file of a paid order opens another only after the user starts over', async () => {
      const page = await startUnpaidUpload();
      await harness.addCredits(5);
      await expectStatuses('PROCESSING');
      await page.evaluate(() => uppy.removeFile(uppy.getFiles()[0].id));
      await clickRetry(page);
      await page.waitForFunction(() => uppy.getFiles()[0].error?.includes('already paid'));
      await harness.expectOneOrderChargedOnce();
      await clickCancel(page);
      await chooseAndUpload(page, [`${harness.directory}/b.txt`]);
      expect(await waitForOrders(page)).toMatchObject([{ fileCount: 1 }]);
    });

    test('after uppy.clear(), a corrected file replaces the unpaid order', async () => {
      await harness.addCredits(-10);
      const page = await startUpload(writeFiles('a.txt'), '', { autoConfirm: true });
      await page.locator('.uppy-StatusBar.is-error').waitFor();
      await page.evaluate(async () => {
        uppy.clear();
        uppy.addFile({ name: 'a.txt', data: new Blob(['corrected']) });
        await uppy.upload();
      });
      expect(await harness.listOrders()).toMatchObject([{ status: 'WAITING' }, { status: 'CANCELLED' }]);
    });

    test('a key function that rejects with something other than an Error fails the upload', async () => {
      const page = await site.openPage();
      await mountUppy(page);
      const errors = await page.evaluate(async () => {
        uppy.getPlugin('Tollgate').setOptions({ key: () => Promise.reject({ message: 'login_required' }) });
        uppy.addFile({ name: 'a.txt', data: new Blob(['a']) });
        return (await uppy.upload()).failed.map(({ error }) => error);
      });
      expect(errors).toEqual(['login_required']);
    });

    test('a rejected file is replaced alone, and the measured price is declined and then accepted', async () => {
      const page = await startUpload(writeFiles('a.txt', 'b.txt'), '', { kind: 'inspected' });
      const inspection = await claimInspection(harness.admin, harness.accountId);
      await page.locator('.uppy-StatusBar').getByText('Checking the files').waitFor();
      await inspection.reject({ 'b.txt': 'Not a mesh' });
      await page.getByText('b.txt was rejected: Not a mesh').first().waitFor();
      expect(await page.evaluate(() => uppy.getFiles().map(({ error }) => error))).toEqual([
        expect.stringContaining('Another file'),
        'Not a mesh',
      ]);
      await page.getByRole('button', { name: /^Remove file/ }).click();
      const questions: string[] = [];
      page.on('dialog', (dialog) => (questions.push(dialog.message()) === 1 ? dialog.dismiss() : dialog.accept()));
      await addReplacement(page);
      await (await claimInspection(harness.admin, harness.accountId)).pass(3);
      await clickRetry(page);
      const expected = { id: inspection.order.id, charged: 7, files: [{ name: 'a.txt' }, { name: 'c.txt' }] };
      expect(await waitForOrders(page)).toMatchObject([expected, expected]);
      expect(questions).toEqual(Array(2).fill(expect.stringContaining('The price is 7 credits')));
      expect(harness.proxy.filterRequests('PUT')).toHaveLength(3);
    });

    test('destroying Uppy leaves the order for the next page to resume', async () => {
      const page = await startUnpaidUpload();
      await page.evaluate(() => uppy.destroy());
      await harness.addCredits(5);
      await mountUppy(page);
      await chooseAndUpload(page, [`${harness.directory}/a.txt`, `${harness.directory}/b.txt`]);
      await waitForOrders(page);
      await harness.expectOneOrderChargedOnce();
    });
  });
});
