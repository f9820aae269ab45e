import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFile,
  createFilePayload,
  getButton,
  navigateTo,
  POLL_OPTIONS,
  signOutDuringUpload,
  submitDialog,
  waitForText,
} from './fixture.ts';
import { holdRequest, patchResponses, refuseCredential, suspendPolling, triggerPoll } from './requests.ts';

export function defineStalenessTests(harness: ConsoleHarness) {
  test("the balance follows a top-up with the order's next poll, also after a failed first load", async () => {
    const { api, key, accountId } = await harness.createCustomer(1);
    const { id } = await api.submit({ files: [createFile('a')], confirm: false });
    const page = await harness.openSignedIn(key, 'orders');
    await page.route(`**/accounts/${accountId}`, (route) => route.fulfill({ status: 418 }), { times: 1 });
    await page.getByRole('link', { name: id.slice(0, 12) }).click();
    await waitForText(page, 'The server could not be reached');
    await triggerPoll(page);
    await waitForText(page, 'needs 1 credit more');
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'Add credit, then try again. The files are kept until');

    await harness.admin.addCredits(accountId, { amount: 5 });
    // The account's own interval is 10 s, and the order's is 2 s.
    await page.getByText('Balance: 6 credits').waitFor({ timeout: 9000 });
    await expect.poll(() => page.locator('.notice').count(), POLL_OPTIONS).toBe(0);
  });

  test("an account's balance, ledger and orders show a charge in one poll", async () => {
    const { api, accountId } = await harness.createCustomer(10);
    const { id } = await api.submit({ files: [createFile('a')], confirm: false });
    const page = await harness.openSignedIn(harness.stack.adminKey, `accounts/${accountId}`);
    for (const text of ['Waiting', '+10']) await waitForText(page.getByRole('table'), text);
    await suspendPolling(page);
    await api.confirm(id);
    await triggerPoll(page);
    for (const text of ['Processing', '−2', '8 credits']) await waitForText(page, text);
  });

  test('an order shows a slot that is still empty, files that came too late, and its deletion', async () => {
    const { api, key } = await harness.createCustomer(10);
    const files = ['upper', 'lower'].map((slot) => ({ ...createFile(`${slot}.stl`), slot }));
    const { id } = await api.createOrder({ kind: 'dental-scan', files: await api.describe({ files }) });
    await api.upload(id, { files: [files[0]] });
    const page = await harness.openSignedIn(key, `orders/${id}`);
    await waitForText(page, '1 of 2 uploaded');
    expect(await page.locator('.drop-zone:has(.success) strong').allInnerTexts()).toEqual(['upper']);

    await api.upload(id, { files: [files[1]] });
    const edit = await holdRequest(page, 'PATCH', '**/files');
    await chooseFiles(page, getButton(page, 'Replace upper.stl'), createFilePayload('late.stl'));
    const route = await edit.route;
    await api.confirm(id);
    await route.continue();
    await waitForText(page, 'were not added, because the order had just been confirmed');

    await harness.admin.failOrder(id);
    await api.deleteOrder(id);
    await triggerPoll(page);
    await waitForText(page, 'There is no such order');
    expect(await page.getByText('upper.stl').count()).toBe(0);
  });

  test("replication lists a retrying backlog with the error's type, and no limit once it is empty", async () => {
    const page = await harness.openSignedIn(harness.stack.adminKey, 'keys');
    const health = { backlog: 1, failed: 0, concurrencyLimit: 4 };
    await patchResponses(page, '**/replication/health', health);
    const lastError = { type: 'SlowDown', message: 'Reduce your request rate' };
    const file = { orderId: 'ord_1', fileId: 'fil_1', name: 'a', storedAt: new Date().toISOString() };
    const retrying = { ...file, replication: { status: 'RETRYING', attempts: 1, lastError } };
    await page.route('**/replication?*', (route) =>
      route.fulfill({ json: { items: route.request().url().includes('RETRYING') ? [retrying] : [] } }),
    );
    await navigateTo(page, 'Replication');
    await waitForText(page, 'SlowDown: Reduce your request rate');
    await waitForText(page, 'Limited to 4');
    health.backlog = 0;
    // The stack's switch resets on a restart, which the page is not told of.
    await patchResponses(page, '**/_local/replica', { state: 'slow' });
    await triggerPoll(page);
    await waitForText(page, 'Replication is running');
    await page.getByRole('button', { name: 'Slow', pressed: true }).waitFor();
  });

  test('a price that changed after the quote is reported, and Sign out asks first and clears toast and address', async () => {
    const { key } = await harness.createCustomer(10);
    const page = await harness.openSignedIn(key, 'new');
    await patchResponses(page, '**/quotes', { price: 1 });
    const put = await holdRequest(page, 'PUT', /fil_/);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('a'));
    await clickButton(page, 'Upload 1 file');
    await put.route;
    await waitForText(page, 'The price has changed to 2 credits');
    await waitForText(page.getByRole('region', { name: 'Confirm' }), /^2 credits$/);
    await submitDialog(page, 'Sign out', 'Close');
    await waitForText(page, 'Uploading');
    await signOutDuringUpload(page);
    await waitForText(page, 'API key or token');
    expect([page.url(), await page.locator('.notice').count()]).toEqual([`${harness.stack.url}/`, 0]);
  });

  test('a key that is revoked elsewhere is signed out by the next poll', async () => {
    const { key } = await harness.createCustomer(10);
    const page = await harness.openSignedIn(key, 'orders');
    await waitForText(page, 'No orders yet');
    await refuseCredential(page);
    await triggerPoll(page);
    await waitForText(page, 'It may have expired or been revoked');
    expect(await page.evaluate('sessionStorage.length')).toBe(0);
  });
}
