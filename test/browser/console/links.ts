import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFilePayload,
  expectAccessible,
  getButton,
  PHONE,
  waitForText,
} from './fixture.ts';
import { patchResponses, refuseCredential, triggerPoll } from './requests.ts';

export function defineLinkTests(harness: ConsoleHarness) {
  test('an upload link opens one empty order, to fill and confirm on a phone', async () => {
    const { api, key } = await harness.createCustomer(10);
    const ownerPage = await harness.openPage(`/#key=${key}`);
    await clickButton(ownerPage, 'Ask someone for the files');
    await clickButton(ownerPage, 'Create link');
    const link = await ownerPage.getByLabel('Link', { exact: true }).inputValue();
    await expectAccessible(ownerPage);

    const page = await harness.openPage(link, PHONE);
    await waitForText(page, 'Add at least one file');
    expect([page.url(), await page.getByRole('link').count()]).toEqual([`${harness.stack.url}/`, 0]);
    await chooseFiles(page, getButton(page, 'Choose files'), [
      createFilePayload(`${'long'.repeat(60)}.txt`),
      createFilePayload('extra.txt'),
    ]);
    await clickButton(page, 'Remove extra.txt');
    await waitForText(page, '1 of 1 uploaded');
    await expectAccessible(page);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
    expect((await api.listOrders()).items).toMatchObject([{ status: 'PROCESSING', fileCount: 1, charged: 2 }]);
  });

  test('a link without allowEdits accepts only the declared files', async () => {
    const { api } = await harness.createCustomer(10);
    const order = await api.createOrder({ files: [{ name: 'scan.stl', size: 4 }] });
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(order.id)).token}`);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('other.stl', 'scan'));
    await waitForText(page, `"other.stl" is not one of this order's files`);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('scan.stl', 'scan'));
    await waitForText(page, '1 of 1 uploaded');
    expect(await page.getByRole('button', { name: /Replace|Remove|Share|Cancel/ }).count()).toBe(0);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
  });

  test("the owner lists an order's links and revokes one", async () => {
    const { api, key } = await harness.createCustomer(1);
    const { id } = await api.createOrder({ draft: true, files: [] });
    const kept = await api.createOrderToken(id);
    const revoked = await api.createOrderToken(id, { allowEdits: true });
    const page = await harness.openPage(`/#key=${key}`, PHONE);
    await page.goto(`${harness.stack.url}/#/orders/${id}`);
    const row = page.getByRole('row', { name: revoked.id });
    await waitForText(row, 'Can change the files');
    await expectAccessible(page);
    await clickButton(row, 'Revoke');
    await clickButton(page, 'Revoke for good');
    await row.waitFor({ state: 'detached' });
    expect((await api.listOrderTokens(id)).items).toMatchObject([{ id: kept.id }]);
  });

  test('Sign out and a link that stops working say whom to ask, and offer no key form or drop zone', async () => {
    const { api } = await harness.createCustomer(1);
    const order = await api.createOrder({ draft: true, files: [] });
    const { token } = await api.createOrderToken(order.id, { allowEdits: true });
    const revoked = await api.createOrderToken(order.id);
    await api.revokeOrderToken(order.id, revoked.id);
    const page = await harness.openPage(`/#token=${token}`);
    const expectClosedPage = async (title: string) => {
      await page.getByRole('heading', { name: title }).waitFor();
      await waitForText(page, 'whoever sent it to you');
      expect(await page.locator('input, .drop-zone').count()).toBe(0);
    };
    await clickButton(page, 'Sign out');
    await page.reload();
    await expectClosedPage('You have signed out');

    await page.goto(`${harness.stack.url}/#token=${token}`);
    await waitForText(page, 'Drop files');
    await refuseCredential(page);
    await triggerPoll(page);
    await expectClosedPage('This link no longer works');
    await page.unrouteAll();
    await page.goto(`${harness.stack.url}/#token=${revoked.token}`);
    await page.reload();
    await expectClosedPage('This link no longer works');
  });

  test('an owner opens their own link on a phone, sees what 200 files lack, and stays signed in', async () => {
    const { api, key, accountId } = await harness.createCustomer(10);
    const { id } = await api.createOrder({ files: [{ name: 'a', size: 1 }] });
    const page = await harness.openPage(`/#key=${key}`, PHONE);
    const files = Array.from({ length: 200 }, (_, index) => ({
      id: `fil_${index}`,
      name: `${'long'.repeat(30)}-${index}`,
      size: 1,
      status: index === 170 ? 'PENDING' : 'STORED',
    }));
    await patchResponses(page, `**/${id}`, { files, fileCount: 200 });
    await page.goto(`${harness.stack.url}/#token=${(await api.createOrderToken(id)).token}`);
    await waitForText(page, '199 of 200 uploaded');
    expect(await page.locator('td').first().innerText()).toContain('-170');
    for (const locator of [
      page.getByText('1 file still to upload'),
      getButton(page, 'Confirm order'),
      page.locator('td .button').first(),
    ]) {
      const { x, width } = await locator.boundingBox();
      expect(x + width).toBeLessThanOrEqual(PHONE.viewport.width);
    }
    const { y, height } = await page.locator('.confirm-bar').boundingBox();
    expect(y + height).toBeCloseTo(PHONE.viewport.height);

    await clickButton(page, 'Back to the console');
    await page.getByRole('navigation').waitFor();
    expect(await page.locator('.current-user').textContent()).toContain(accountId);
  });
}
