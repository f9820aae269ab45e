import { readFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { limits } from '../../../contract/limits.ts';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFilePayload,
  expectAccessible,
  getButton,
  getOrderId,
  HTML_PAYLOAD,
  navigateTo,
  waitForText,
} from './fixture.ts';
import { holdRequest, loseResponse, patchResponses, suspendPolling, triggerRefresh } from './requests.ts';

const PHONE_VIEWPORT = { width: 375, height: 740 };

const getRowTexts = async (page: Page, regionName: string) =>
  (await page.getByRole('region', { name: regionName }).locator('tbody tr').allInnerTexts()).map((text) =>
    text.replace(/\s+/g, ' '),
  );

async function downloadStatement(page: Page) {
  const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Download statement')]);
  const lines = (await readFile(await download.path(), 'utf8')).trimEnd().split('\r\n');
  return { fileName: download.suggestedFilename(), rows: lines.slice(1) };
}

export function defineBillingTests(harness: ConsoleHarness) {
  test('a customer declares and changes units, and sees the unused units refunded', async () => {
    const { api, key } = await harness.createCustomer(30);
    const page = await harness.openPage(`/#key=${key}`, { viewport: PHONE_VIEWPORT });
    await page.getByRole('radio', { name: '1 credit + 2 per minute' }).check();
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('talk.mp3'));
    await page.getByLabel('Units (minute)').fill('1.5');
    await waitForText(page, 'Enter the units to see the price');
    expect(await getButton(page, 'Upload 1 file').isDisabled()).toBe(true);
    await page.getByLabel('Units (minute)').fill('12');
    await waitForText(page, /^25 credits$/);
    await waitForText(page, '12 × 2 credits per minute');
    await waitForText(page, 'Unused units are returned');
    await expectAccessible(page);
    await clickButton(page, 'Upload 1 file');

    await clickButton(page, 'Change units');
    expect(await page.getByLabel('Units (minute)').inputValue()).toBe('12');
    await page.getByLabel('Units (minute)').fill('10');
    await clickButton(page, 'Save');
    await waitForText(page, /^21 credits$/);
    await expectAccessible(page);
    await clickButton(page, 'Confirm order');
    await clickButton(page, 'Cancel job');
    await suspendPolling(page);
    const id = getOrderId(page);
    const cancel = await holdRequest(page, 'POST', '**/cancel');
    await clickButton(page, 'Cancel the job');
    const cancelRoute = await cancel.route;
    await harness.admin.completeOrder(id, { units: 4 });
    await cancelRoute.continue();
    await waitForText(page, 'so it was not cancelled');
    await waitForText(page, '12 of the 21 credits charged went back to the account');
    const details = page.getByRole('region', { name: 'Details' });
    expect(await details.textContent()).toContain(
      'Units ordered10Units used4Charged21 creditsRefunded12 creditsFinal cost9 creditsKept until',
    );
    expect(await details.locator('time').getAttribute('datetime')).toBe((await api.getOrder(id)).deleteAt);
    expect(await getButton(page, 'Refund').count()).toBe(0);
    await expectAccessible(page);

    await navigateTo(page, 'Orders');
    await page.getByRole('cell', { name: '9 21 charged 12 refunded' }).waitFor();
    await navigateTo(page, 'Balance');
    await waitForText(page, 'Not used');
    expect(await getRowTexts(page, 'Ledger')).toEqual([
      `Refund ${id.slice(0, 12)} Not used: 6 units +12 21`,
      `Charge ${id.slice(0, 12)} transcription: 10 units −21 9`,
      'Grant +30 30',
    ]);
    await expectAccessible(page);
  });

  test('an admin refunds once despite a lost response, then erases and reopens the account', async () => {
    const { api, accountId } = await harness.createCustomer(30);
    const { id } = await api.submit({
      kind: 'transcription',
      units: 5,
      files: [{ name: 'a', data: Buffer.from('a') }],
    });
    const page = await harness.openPage(`/#key=${harness.stack.adminKey}`);
    const dialog = page.getByRole('dialog');
    await page.goto(`${harness.stack.url}/#/orders/${id}`);
    await clickButton(page, 'Refund');
    expect(await dialog.getByRole('spinbutton').inputValue()).toBe('11');
    await dialog.getByRole('spinbutton').fill('7');
    await dialog.getByLabel('Note').fill(HTML_PAYLOAD);
    await loseResponse(page, 'POST', '**/refund');
    await clickButton(dialog, 'Refund');
    await waitForText(dialog, 'This may have gone through');
    await waitForText(dialog, 'Up to 4 credits');
    await clickButton(dialog, 'Refund');
    await dialog.waitFor({ state: 'detached' });
    await clickButton(page, 'Refund');
    await dialog.getByRole('spinbutton').fill('5');
    await clickButton(dialog, 'Refund');
    await waitForText(dialog, 'more than remains of the charge');
    await expectAccessible(page);
    await clickButton(dialog, 'Close');
    expect(await api.getOrder(id)).toMatchObject({ refunded: 7 });

    await page.getByRole('link', { name: accountId }).click();
    await waitForText(page.getByRole('row', { name: 'Refunded by staff' }), HTML_PAYLOAD);
    await clickButton(page, 'Erase account');
    await clickButton(dialog, 'Erase for good');
    await waitForText(dialog, 'has a job running, so nothing was erased');
    await expectAccessible(page);
    await harness.admin.completeOrder(id);
    const accountUrl = `**/accounts/${accountId}`;
    await clickButton(dialog, 'Erase for good');
    await waitForText(page, 'This account was erased');
    await patchResponses(page, accountUrl, { erasure: 'running' });
    await triggerRefresh(page);
    await waitForText(page, 'This account is being erased');
    expect(await getButton(page, 'Open account again').count()).toBe(0);
    await page.unroute(accountUrl);
    await triggerRefresh(page);
    await waitForText(page, 'This account was erased');
    await waitForText(page, 'Refunded by staff');
    await waitForText(page, 'No orders yet');
    expect(await page.getByText(HTML_PAYLOAD).count()).toBe(0);
    await expectAccessible(page);
    await clickButton(page, 'Open account again');
    await clickButton(dialog, 'Open account');
    await getButton(page, 'Top up').waitFor();
    expect(await harness.admin.getAccount(accountId)).not.toHaveProperty('erasure');
  });

  test('an admin grants expiring credit, filters the ledger and downloads a statement', async () => {
    const { api, accountId } = await harness.createCustomer(30);
    // UTC+14, with no daylight saving time.
    const timeZone = 'Pacific/Kiritimati';
    const page = await harness.openPage(`/#key=${harness.stack.adminKey}`, { timezoneId: timeZone });
    const dialog = page.getByRole('dialog');
    await page.goto(`${harness.stack.url}/#/accounts/${accountId}`);
    await clickButton(page, 'Top up');
    await dialog.getByRole('spinbutton').fill('5');
    await dialog.getByLabel('Expires').fill('2099-03-01T14:00');
    await dialog.getByLabel('Note').fill('=SUM(A1)');
    await expectAccessible(page);
    await clickButton(dialog, 'Add credits');
    await waitForText(page, 'Credit that expires');
    expect(await getRowTexts(page, 'Credit that expires')).toEqual(['Mar 1, 2099, 2:00 PM 5']);
    expect((await api.getAccount(accountId)).expiringCredits).toEqual([
      { amount: 5, expiresAt: '2099-03-01T00:00:00.000Z' },
    ]);

    const { items: entries } = await api.listLedger(accountId);
    const [lastDate, firstDate] = entries.map(({ createdAt }) =>
      new Date(createdAt).toLocaleDateString('sv', { timeZone }),
    );
    await page.getByLabel('To', { exact: true }).fill('2020-01-31');
    await waitForText(page, 'No entries on these dates');
    expect((await downloadStatement(page)).rows).toEqual([]);
    await page.getByLabel('From').fill(firstDate);
    await waitForText(page, 'Choose a To date');
    await page.getByLabel('To', { exact: true }).fill(lastDate);
    await waitForText(page, 'Valid until Mar 1, 2099');
    await expectAccessible(page);
    expect(await downloadStatement(page)).toEqual({
      fileName: `statement-${accountId}-from-${firstDate}-to-${lastDate}.csv`,
      rows: [expect.stringContaining("'=SUM(A1)"), expect.stringContaining('grant')],
    });

    // A synthetic first page, long enough to span several Blob parts, precedes the two real entries.
    const expiry = { ...entries[0], type: 'expiry', amount: -5, note: 'n'.repeat(2000) };
    const items = Array.from({ length: limits.pageItems }, (_, index) => ({ ...expiry, id: `expiry_${index}` }));
    await page.route('**/ledger?*', async (route) => {
      const url = new URL(route.request().url());
      if (!url.searchParams.has('cursor')) return route.fulfill({ json: { items, cursor: 'second-page' } });
      return route.fulfill({ json: { items: entries } });
    });
    const secondPage = await holdRequest(page, 'GET', /cursor=second-page/);
    let downloadCount = 0;
    page.on('download', () => downloadCount++);
    await clickButton(page, 'Download statement');
    await secondPage.route;
    await waitForText(page, '200 entries read');
    await clickButton(page, 'Stop');
    await getButton(page, 'Stop').waitFor({ state: 'detached' });
    expect((await downloadStatement(page)).rows).toHaveLength(limits.pageItems + 2);
    expect(downloadCount).toBe(1);
    await triggerRefresh(page);
    await waitForText(page, 'Unspent credit expired');
  });
}
