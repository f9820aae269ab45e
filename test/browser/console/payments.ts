import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFile,
  createFilePayload,
  expectAccessible,
  getButton,
  POLL_OPTIONS,
  signOutDuringUpload,
  waitForText,
} from './fixture.ts';
import { holdRequest, suspendPolling, triggerRefresh } from './requests.ts';

export function definePaymentTests(harness: ConsoleHarness) {
  /** Opens the page of an uploaded, unconfirmed order that costs 2 credits. Each added file costs 1. */
  async function openOrder({ asAdmin = false, input = {} } = {}) {
    const { api, key, accountId } = await harness.createCustomer(10);
    const { id } = await api.submit({ files: [createFile('first')], confirm: false, ...input });
    const page = await harness.openPage(`/#key=${asAdmin ? harness.stack.adminKey : key}`);
    await page.goto(`${harness.stack.url}/#/orders/${id}`);
    await waitForText(page, '1 of 1 uploaded');
    return {
      api,
      id,
      page,
      addFile: (name: string) => api.addFiles(id, { files: [createFile(name)] }),
      getBalance: async () => (await api.getAccount(accountId)).balance,
    };
  }

  test('a waiting confirm keeps the version of its click while the page refreshes', async () => {
    const { page, addFile, getBalance } = await openOrder();
    const confirm = await holdRequest(page, 'POST', '**/confirm');
    await clickButton(page, 'Confirm order');
    const route = await confirm.route;
    await addFile('second');
    await triggerRefresh(page);
    await waitForText(page, '2 of 2 uploaded');
    await route.fulfill({ json: { status: 'WAITING', missing: [] } });
    await waitForText(page, 'The price is now 3 credits for 2 files');
    expect(await getBalance()).toBe(10);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
    expect(await getBalance()).toBe(7);
  });

  test('a click that coincides with a price rise confirms nothing', async () => {
    const { page, addFile } = await openOrder();
    await using _context = page.context();
    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(3_600_000);
    await addFile('second');
    await triggerRefresh(page);
    await waitForText(page.getByRole('region', { name: 'Confirm' }), /^3 credits$/);
    expect(await getButton(page, 'Confirm order').isDisabled()).toBe(true);
    await page.clock.resume();
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
  });

  test('a waiver covers the price that its dialog showed, and the rest is due', async () => {
    const { api, id, page, addFile, getBalance } = await openOrder({ asAdmin: true });
    const dialog = page.getByRole('dialog');
    await clickButton(page, 'Waive');
    await addFile('second');
    await triggerRefresh(page);
    await waitForText(page, '2 of 2 uploaded');
    await waitForText(dialog, '2 credits');
    await clickButton(dialog, 'Waive');
    await waitForText(dialog, 'nothing was waived');
    await waitForText(dialog, '3 credits');
    await waitForText(dialog, 'second');
    await expectAccessible(page);
    expect(await api.getOrder(id)).toMatchObject({ waived: false });
    await clickButton(dialog, 'Waive');
    await waitForText(page, 'This order will not be charged');

    await addFile('third');
    await triggerRefresh(page);
    await waitForText(page, '4 credits, less 3 credits waived');
    await waitForText(page.getByRole('region', { name: 'Confirm' }), /^1 credit$/);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
    expect(await getBalance()).toBe(9);
  });

  test('Sign out voids a confirm that is still in flight', async () => {
    const { page, getBalance } = await openOrder();
    const confirm = await holdRequest(page, 'POST', '**/confirm');
    await clickButton(page, 'Confirm order');
    const route = await confirm.route;
    await Promise.all([
      page.waitForResponse((response) => response.request().method() === 'PATCH'),
      clickButton(page, 'Sign out'),
    ]);
    expect([(await route.fetch()).status(), await getBalance()]).toEqual([409, 10]);
  });

  test('Sign out during the last PUT of an autoConfirm order reports its charge', async () => {
    const { api } = await harness.createCustomer(10);
    const { id } = await api.createOrder({ autoConfirm: true, files: [{ name: 'a', size: 1 }] });
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(id)).token}`);
    const put = await holdRequest(page, 'PUT', /fil_/);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('a'));
    await (await put.route).fetch({ postData: 'a' });
    await expect.poll(() => api.getOrder(id), POLL_OPTIONS).toMatchObject({ status: 'PROCESSING' });
    await signOutDuringUpload(page);
    await waitForText(page, 'was confirmed before it could be stopped, and was charged 2 credits');
  });

  test('a Cancel that arrives after a confirm reports the charge, even if the kind has cancelBeforeClaim', async () => {
    const { page, getBalance } = await openOrder({ input: { kind: 'transcription', units: 1 } });
    await suspendPolling(page);
    const confirm = await holdRequest(page, 'POST', '**/confirm');
    await clickButton(page, 'Confirm order');
    await (await confirm.route).fetch();
    await clickButton(page, 'Cancel order');
    await clickButton(page, 'Cancel the order');
    await waitForText(page, 'was confirmed before it could be stopped, and was charged 3 credits');
    await waitForText(page, 'The job is under way');
    expect(await getBalance()).toBe(7);

    await clickButton(page, 'Cancel job');
    await waitForText(page.getByRole('dialog'), 'the account is refunded 3 credits');
    await clickButton(page, 'Cancel the job');
    await waitForText(page, 'The job was cancelled, and the charge of 3 credits was refunded');
    expect(await getBalance()).toBe(10);
  });

  test('a Cancel that arrives before a confirm charges nothing', async () => {
    const { page, getBalance } = await openOrder();
    const confirm = await holdRequest(page, 'POST', '**/confirm');
    await clickButton(page, 'Confirm order');
    const route = await confirm.route;
    await clickButton(page, 'Cancel order');
    await clickButton(page, 'Cancel the order');
    await waitForText(page, 'Nothing was charged, and its files are deleted');
    expect([(await route.fetch()).status(), await getBalance()]).toEqual([409, 10]);
  });

  test('editing an order with autoConfirm shows the new price before any charge', async () => {
    const { api, accountId } = await harness.createCustomer(10);
    const { id } = await api.createOrder({ autoConfirm: true, files: [{ name: 'a', size: 1 }] });
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(id, { allowEdits: true })).token}`);
    await waitForText(page, 'confirmed and charged by itself');
    await chooseFiles(page, getButton(page, 'Choose files'), [createFilePayload('a'), createFilePayload('b')]);
    await waitForText(page, '2 of 2 uploaded');
    expect(await api.getOrder(id)).toMatchObject({ status: 'WAITING', autoConfirm: false });
    await clickButton(page, 'Confirm order');
    await expect.poll(async () => (await api.getAccount(accountId)).balance, POLL_OPTIONS).toBe(7);
  });

  test('Stop adds no file when it arrives while autoConfirm is being disabled', async () => {
    const { api } = await harness.createCustomer(10);
    const { id } = await api.createOrder({ autoConfirm: true, files: [{ name: 'a', size: 1 }] });
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(id, { allowEdits: true })).token}`);
    const update = await holdRequest(page, 'PATCH', `**/${id}`);
    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('b'));
    const route = await update.route;
    await clickButton(page, 'Stop');
    await route.continue();
    await getButton(page, 'Stop').waitFor({ state: 'detached' });
    expect(await api.getOrder(id)).toMatchObject({ fileCount: 1, price: 2 });
  });

  test('an unfunded account gets advice on a rejected upload and download', async () => {
    const { api, key } = await harness.createCustomer(1);
    const page = await harness.openPage(`/#key=${key}`);
    const largeOrder = await api.createOrder({ files: [{ name: 'large', size: harness.maxUnfundedBytes - 5 }] });
    await chooseFiles(page, getButton(page, 'Choose files'), [createFilePayload('small'), createFilePayload('excess')]);
    await clickButton(page, 'Upload 2 files');
    await waitForText(
      page,
      'too little credit to hold this much in unconfirmed orders. Add credit or cancel a waiting order',
    );
    await clickButton(page, 'Remove excess');
    await clickButton(page, 'Upload 1 file');
    await clickButton(page, 'Download small');
    await waitForText(page, 'can be downloaded once the account has enough credit');
    expect((await api.listOrders()).items).toMatchObject([{ fileCount: 1 }, { id: largeOrder.id }]);
  });

  test('an autoConfirm order behind an older unpaid one explains why it is unconfirmed', async () => {
    const { api } = await harness.createCustomer(2);
    const submitUnpaid = (names: string[]) =>
      api.submit({ files: names.map((name) => createFile(name)), autoConfirm: true }).catch((error) => error);
    await submitUnpaid(['a', 'b']);
    const { orderId } = await submitUnpaid(['c']);
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(orderId)).token}`);
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'for older unpaid orders. Ask whoever sent you the link to add credit.');
  });
}
