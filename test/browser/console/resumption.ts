import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFilePayload,
  getButton,
  getOrderId,
  navigateTo,
  signOutDuringUpload,
  waitForText,
} from './fixture.ts';
import { holdRequest, loseResponse } from './requests.ts';

async function submitFiles(page: Page, names = ['scan']) {
  await navigateTo(page, 'New order');
  await chooseFiles(
    page,
    getButton(page, 'Choose files'),
    names.map((name) => createFilePayload(name)),
  );
  await page.getByRole('button', { name: /^Upload \d/ }).click();
  await page.waitForURL(/orders\/ord_/);
  return getOrderId(page);
}

/** Opens an order whose only PUT never completes. */
async function submitAndStall(page: Page) {
  const put = await holdRequest(page, 'PUT', /fil_/);
  const id = await submitFiles(page);
  await put.route;
  return id;
}

export function defineResumptionTests(harness: ConsoleHarness) {
  test("an upload that was finished on the order's page is not resumed by a new order", async () => {
    const { api, key } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    const firstId = await submitAndStall(page);
    await page.reload();
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('scan'));
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');

    expect(await submitFiles(page)).not.toBe(firstId);
    expect((await api.listOrders()).items).toMatchObject([{ status: 'WAITING' }, { status: 'PROCESSING' }]);
  });

  test('an upload that was paid elsewhere is reported, and ordered again only on request', async () => {
    const { api, key } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    const id = await submitAndStall(page);
    await page.reload();
    await api.upload(id, { files: [{ name: 'scan', data: Buffer.from('scan') }] });
    await api.confirm(id);
    await navigateTo(page, 'New order');
    await chooseFiles(page, getButton(page, 'Choose files'), [createFilePayload('scan'), createFilePayload('extra')]);
    await clickButton(page, 'Upload 2 files');
    await waitForText(page, `was already paid, as order ${id.slice(0, 12)}`);
    expect((await api.listOrders()).items).toHaveLength(1);
    await clickButton(page, 'Upload as another order');
    await waitForText(page, '2 of 2 uploaded');
  });

  test('two tabs share one order and one charge', async () => {
    const { api, key, accountId } = await harness.createCustomer(10);
    const firstTab = await harness.openPage(`/#key=${key}`);
    const id = await submitAndStall(firstTab);
    const secondTab = await firstTab.context().newPage();
    await secondTab.goto(`${harness.stack.url}/#key=${key}`);
    expect(await submitFiles(secondTab)).toBe(id);
    await clickButton(secondTab, 'Confirm order');
    await waitForText(firstTab, 'The job is under way');
    expect([(await api.listOrders()).items.length, (await api.getAccount(accountId)).balance]).toEqual([1, 8]);
  });

  test('a refreshed JWT resumes the order, and another user of the browser does not', async () => {
    const page = await harness.openPage(`/#key=${await harness.issuer.signJwt('ada')}`);
    const signInAs = async (subject: string) => {
      await (subject === 'bob' ? signOutDuringUpload(page) : clickButton(page, 'Sign out'));
      await page.getByLabel('API key').fill(await harness.issuer.signJwt(subject));
      await clickButton(page, 'Sign in');
    };
    const id = await submitAndStall(page);
    await signInAs('bob');
    expect(await submitFiles(page)).not.toBe(id);
    await waitForText(page, '1 of 1 uploaded');
    await getButton(page, 'Stop').waitFor({ state: 'detached' });
    await signInAs('ada');
    expect(await submitFiles(page)).toBe(id);
  });

  test('other files after a lost create leave one live order', async () => {
    const { api, key } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    await loseResponse(page, 'POST', '**/v1/orders');
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('wrong'));
    await clickButton(page, 'Upload 1 file');
    await page.getByRole('alert').waitFor();
    await clickButton(page, 'Remove wrong');
    const id = await submitFiles(page, ['right']);
    await waitForText(page, '1 of 1 uploaded');
    expect((await api.listOrders({ status: 'WAITING' })).items).toMatchObject([{ id, files: [{ name: 'right' }] }]);
  });

  test('Sign out aborts a submission that has no order yet', async () => {
    const { key } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    const create = await holdRequest(page, 'POST', '**/v1/orders');
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('scan'));
    await clickButton(page, 'Upload 1 file');
    const request = (await create.route).request();
    await Promise.all([page.waitForEvent('requestfailed', (failed) => failed === request), signOutDuringUpload(page)]);
    expect(request.failure().errorText).toBe('net::ERR_ABORTED');
  });
}
