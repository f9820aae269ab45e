import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { MiB } from '../../../contract/limits.ts';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFile,
  createFilePayload,
  dropFiles,
  expectAccessible,
  getButton,
  getOrderId,
  HTML_PAYLOAD,
  navigateTo,
  waitForText,
} from './fixture.ts';
import { suspendPolling, triggerPoll } from './requests.ts';

export function defineCustomerTests(harness: ConsoleHarness) {
  test('fills slots, replaces a wrong file, pays once and downloads the result', async () => {
    const { api, key, accountId } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    const getSlotButton = (name: string, label = 'Choose a file') =>
      getButton(page.getByRole('group', { name }), label);
    await page.getByRole('radio', { name: 'dental-scan' }).check();
    await chooseFiles(page, getSlotButton('upper'), createFilePayload('notes.txt'));
    await waitForText(page, '"notes.txt": its name must end in .stl');
    await chooseFiles(page, getSlotButton('upper', 'Replace the file'), createFilePayload(`${HTML_PAYLOAD}.STL`));
    await waitForText(page, 'Still needed: lower');
    await chooseFiles(page, getSlotButton('lower'), createFilePayload('wrong.stl'));
    await waitForText(page.getByRole('region', { name: 'Summary' }), /^3 credits$/);
    await expectAccessible(page);
    await getButton(page, 'Upload 2 files').dblclick();

    await chooseFiles(page, getButton(page, 'Replace wrong.stl'), createFilePayload('하악 모델.stl'));
    await getButton(page, 'Remove 하악 모델.stl').waitFor();
    await expectAccessible(page);
    expect((await api.getAccount(accountId)).balance).toBe(10);
    await getButton(page, 'Confirm order').dblclick();
    await waitForText(page, 'The job is under way');
    expect(await getButton(page, 'Cancel job').count()).toBe(0);
    const { items: orders } = await api.listOrders();
    expect(orders).toMatchObject([
      {
        charged: 3,
        files: [
          { name: `${HTML_PAYLOAD}.STL`, slot: 'upper' },
          { name: '하악 모델.stl', slot: 'lower' },
        ],
      },
    ]);

    const html = '<script>alert(1)</script>';
    await harness.admin.uploadResults(orders[0].id, {
      files: [{ name: 'report.html', contentType: 'text/html', data: Buffer.from(html) }],
    });
    await harness.admin.completeOrder(orders[0].id, { result: { note: HTML_PAYLOAD } });
    await triggerPoll(page);
    const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Download report.html')]);
    expect([download.suggestedFilename(), await readFile(await download.path(), 'utf8')]).toEqual([
      'report.html',
      html,
    ]);
    await waitForText(page, `"note": "${HTML_PAYLOAD}"`);
    await waitForText(page, `${HTML_PAYLOAD}.STL`);
    expect(await page.locator('main img').count()).toBe(0);

    await navigateTo(page, 'Balance');
    await waitForText(page, '7 credits');
    await waitForText(page.getByRole('row', { name: 'Charge' }), '−3');
    expect(await page.getByRole('link', { name: 'Keys' }).count()).toBe(0);
  });

  test('uploads a dropped directory, pauses, and sends only the missing parts after a reload', async () => {
    const { api, key } = await harness.createCustomer(10);
    const video = randomBytes(9 * MiB);
    const directory = dirname(await harness.writeTempFile('shoot/video.bin', video));
    for (const name of ['day 1/a.txt', 'day 1/._a.txt', '.DS_Store', '.tollgate/dev.json'])
      await harness.writeTempFile(`shoot/${name}`, 'a');
    const page = await harness.openPage(`/#key=${key}`);
    const zone = page.getByRole('group', { name: 'Drop files' });
    const isLastPart = (url: URL) => url.searchParams.get('partNumber') === '2';
    await page.route(isLastPart, () => {});
    const firstPart = page.waitForResponse(
      (response) => response.request().method() === 'PUT' && response.url().includes('partNumber=1'),
    );
    await dropFiles(page, zone, [directory]);
    await clickButton(page, 'Upload 2 files');
    await firstPart;
    await page.getByRole('progressbar', { name: 'Upload of shoot/video.bin' }).waitFor();
    await getButton(page, 'Download shoot/day 1/a.txt').waitFor();
    await clickButton(page, 'Pause');
    await waitForText(page, 'Paused');
    expect(await getButton(page, 'Confirm order').isDisabled()).toBe(true);

    await page.reload();
    await page.unroute(isLastPart);
    await waitForText(page, 'Waiting for 1 file');
    const sentParts: (string | null)[] = [];
    page.on(
      'request',
      (request) => request.method() === 'PUT' && sentParts.push(new URL(request.url()).searchParams.get('partNumber')),
    );
    await chooseFiles(page, getButton(page, 'Choose a folder'), directory);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
    expect(sentParts).toEqual(['2']);
    const { id, files } = await api.getOrder(getOrderId(page));
    expect(files.map(({ name }) => name).sort()).toEqual(['shoot/day 1/a.txt', 'shoot/video.bin']);
    const { url } = await api.getDownload(id, files.find(({ size }) => size > 1).id);
    expect(video.equals(Buffer.from(await (await fetch(url)).arrayBuffer()))).toBe(true);
  });

  test('sees messages for insufficient credit, a changed price and a failed job', async () => {
    const { api, key, accountId } = await harness.createCustomer(1);
    const { id } = await api.submit({
      files: [createFile('a')],
      metadata: { [HTML_PAYLOAD]: HTML_PAYLOAD },
      confirm: false,
    });
    const page = await harness.openPage(`/#key=${key}`, { colorScheme: 'dark' });
    await navigateTo(page, 'Orders');
    await page.getByRole('link', { name: id.slice(0, 12) }).click();
    await waitForText(page, 'needs 1 credit more');
    await waitForText(page, `"${HTML_PAYLOAD}": "${HTML_PAYLOAD}"`);
    await suspendPolling(page);
    await clickButton(page, 'Confirm order');
    await waitForText(page.getByRole('alert'), 'Nothing was charged. Add credit, then try again.');
    await expectAccessible(page);

    await harness.admin.addCredits(accountId, { amount: 10 });
    await api.addFiles(id, { files: [createFile('b')] });
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The price is now 3 credits');
    await waitForText(page, '2 of 2 uploaded');
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');

    await harness.admin.failOrder(id, { reason: HTML_PAYLOAD });
    await page.reload();
    await waitForText(page, `the charge of 3 credits was refunded. ${HTML_PAYLOAD}`);
  });

  test('paginates and searches a large directory', async () => {
    const { key } = await harness.createCustomer(1);
    const page = await harness.openPage(`/#key=${key}`);
    const paths = await Promise.all(
      Array.from({ length: 150 }, (_, index) => harness.writeTempFile(`many/frame-${index}.png`, '')),
    );
    await dropFiles(page, page.getByRole('group', { name: 'Drop files' }), [dirname(paths[0])]);
    await waitForText(page, '151 credits');
    await clickButton(page, 'Next');
    await waitForText(page, '51–100 of 150');
    expect(await page.getByRole('cell').first().innerText()).toBe('many/frame-50.png');
    await page.getByLabel('Find a file').fill('FRAME-77');
    await clickButton(page, 'Remove many/frame-77.png');
    await getButton(page, 'Upload 149 files').waitFor();
  });
}
