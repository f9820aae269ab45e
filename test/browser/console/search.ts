import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFile,
  createFilePayload,
  expectAccessible,
  getButton,
  HTML_PAYLOAD,
  PHONE,
  POLL_OPTIONS,
  waitForText,
} from './fixture.ts';

async function search(page: Page, text: string) {
  await page.getByRole('searchbox').fill(text);
  await page.keyboard.press('Enter');
}

async function expectOrders(page: Page, orders: { id: string }[]) {
  const listIds = () => page.locator('tbody a.id').evaluateAll((links) => links.map((link) => link.title));
  await expect.poll(listIds, POLL_OPTIONS).toEqual(orders.map(({ id }) => id));
}

export function defineSearchTests(harness: ConsoleHarness) {
  test('one box finds an order by its reference, short id, account or id', async () => {
    const [{ api, accountId }, other] = [await harness.createCustomer(1), await harness.createCustomer(1)];
    const reference = `${HTML_PAYLOAD} & key=Zoë? #7`;
    const order = await api.submit({ files: [createFile('a.stl'), createFile('b.stl')], reference, confirm: false });
    const namesake = await other.api.submit({ files: [createFile('c.stl')], reference: accountId, confirm: false });
    const page = await harness.openSignedIn(harness.stack.adminKey, 'orders?status=FAILED&from=2027-13-01');

    await search(page, ` ${reference.toUpperCase()} `);
    await expectOrders(page, [order]);
    await waitForText(page, reference);
    await waitForText(page, 'a.stl and 1 more');
    await search(page, namesake.id.slice(0, 12));
    await expectOrders(page, [namesake]);
    await page.goBack();
    await page.reload();
    await expectOrders(page, [order]);
    expect(await page.getByRole('searchbox').inputValue()).toBe(reference.toUpperCase());

    await search(page, accountId);
    await expectOrders(page, [namesake]);
    await clickButton(page, 'Account');
    await expectOrders(page, [order]);
    await expectAccessible(page);
    await search(page, 'no such thing');
    await waitForText(page, 'No orders match');
    await search(page, order.id);
    await page.getByRole('link', { name: accountId }).click();
    await page.getByRole('heading', { name: accountId }).waitFor();

    await page.getByRole('link', { name: 'Accounts' }).first().click();
    await search(page, other.accountId);
    await expect.poll(() => page.locator('tbody a').allTextContents(), POLL_OPTIONS).toEqual([other.accountId]);
  });

  test('Back and reload return to the filters and the page', async () => {
    const { api, key } = await harness.createCustomer(1);
    const oldest = await api.createOrder({ files: [], draft: true });
    for (let count = 0; count < 50; count++) await api.createOrder({ files: [], draft: true });
    const page = await harness.openSignedIn(key, 'orders');
    await clickButton(page, 'Waiting');
    await page.getByLabel('From').fill('2020-01-01');
    await clickButton(page, 'Next');
    await expectOrders(page, [oldest]);
    await page.getByTitle(oldest.id).click();
    await waitForText(page, 'Timeline');
    for (const navigate of [() => page.goBack(), () => page.reload()]) {
      await navigate();
      await expectOrders(page, [oldest]);
      expect(await getButton(page, 'Waiting').getAttribute('aria-pressed')).toBe('true');
      expect(await page.getByLabel('From').inputValue()).toBe('2020-01-01');
    }
    await page.getByLabel('To', { exact: true }).fill('2020-01-02');
    await waitForText(page, 'No orders match');
    expect(page.url()).not.toContain('page=');
  });

  test('a phone lists the reference that was typed, the first file and the date', async () => {
    const { key } = await harness.createCustomer(5);
    const page = await harness.openSignedIn(key, 'new', PHONE);
    const reference = 'R'.repeat(200);
    await page.getByLabel('Reference').fill(reference);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('scan.stl'));
    await clickButton(page, 'Upload 1 file');
    await waitForText(page, 'Timeline');
    await expectAccessible(page);
    await page.goto(`${harness.stack.url}/#/orders`);
    const row = page.getByRole('row', { name: reference });
    await waitForText(row, 'scan.stl');
    expect(await row.locator('time:visible').count()).toBe(1);
    await expectAccessible(page);
  });
}
