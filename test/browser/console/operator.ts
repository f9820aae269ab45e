import { S3 } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { Tollgate } from '../../../client/node/index.ts';
import { parseKeyId } from '../../../contract/api-keys.ts';
import { getObjectKey } from '../../../contract/object-keys.ts';
import { blockExpiry } from '../../support/block-expiry.ts';
import { startReceiver } from '../../support/receiver.ts';
import { backend } from '../../support/servers.ts';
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
  POLL_OPTIONS,
  submitDialog,
  waitForText,
} from './fixture.ts';
import { loseResponse, patchResponses } from './requests.ts';

export function defineOperatorTests(harness: ConsoleHarness) {
  const signIn = (options = {}) => harness.openPage(`/#key=${harness.stack.adminKey}`, options);

  test('creates an account, tops it up once despite a lost response, and creates and revokes a key', async () => {
    const page = await signIn();
    const dialog = page.getByRole('dialog');
    await navigateTo(page, 'Accounts');
    await clickButton(page, 'New account');
    await dialog.getByLabel('Account id').fill('auth0|42');
    await clickButton(dialog, 'Open account');
    await waitForText(page, 'No entries yet');
    await clickButton(page, 'Top up');
    await dialog.getByRole('spinbutton').fill('25');
    await loseResponse(page, 'POST', '**/credits');
    await clickButton(dialog, 'Add credits');
    await waitForText(dialog, 'This may have gone through');
    await clickButton(dialog, 'Close');
    await clickButton(page, 'Top up');
    await waitForText(dialog, 'This may have gone through');
    await dialog.getByRole('spinbutton').fill('25');
    await clickButton(dialog, 'Add credits');
    await waitForText(page, 'auth0|42 now has 25 credits');
    await waitForText(page, '+25');
    await expectAccessible(page);

    await clickButton(page, 'New key');
    await dialog.getByLabel('Label').fill(HTML_PAYLOAD);
    await clickButton(dialog, 'Create key');
    const key = await dialog.getByLabel('Key', { exact: true }).inputValue();
    const { items: keys } = await harness.admin.listKeys();
    expect(keys.find(({ id }) => id === parseKeyId(key))).toMatchObject({ accountId: 'auth0|42' });
    await page.keyboard.press('Escape');
    await navigateTo(page, 'Keys');
    const row = page.getByRole('row', { name: HTML_PAYLOAD });
    await clickButton(row, 'Revoke');
    await clickButton(dialog, 'Revoke for good');
    await row.waitFor({ state: 'detached' });
    await expect(new Tollgate({ url: harness.stack.url, key }).getCaller()).rejects.toMatchObject({
      code: 'unauthenticated',
    });
  });

  test('shares, waives, cancels and deletes an order, and stops charging its account', async () => {
    const { accountId, api } = await harness.createCustomer(1);
    const { id } = await api.createOrder({ files: [{ name: 'a.txt', size: 1 }] });
    const page = await signIn();
    const dialog = page.getByRole('dialog');
    await navigateTo(page, 'Orders');
    await page.getByRole('link', { name: id.slice(0, 12) }).click();

    await submitDialog(page, 'Share', 'Create link');
    const token = (await dialog.getByLabel('Link', { exact: true }).inputValue()).split('#token=')[1];
    const caller = await new Tollgate({ url: harness.stack.url, key: token }).getCaller();
    expect(caller).toMatchObject({ orderId: id, allowEdits: false });
    await page.keyboard.press('Escape');
    await submitDialog(page, 'Waive', 'Waive');
    await expect.poll(() => api.getOrder(id), POLL_OPTIONS).toMatchObject({ waived: true });
    await submitDialog(page, 'Cancel order', 'Cancel the order');
    await submitDialog(page, 'Delete order', 'Delete for good');
    await expect.poll(() => api.getOrder(id).catch(({ code }) => code), POLL_OPTIONS).toBe('not_found');

    await navigateTo(page, 'Accounts');
    await page.getByRole('link', { name: accountId, exact: true }).click();
    await submitDialog(page, 'Stop charging', 'Stop charging');
    await expect.poll(() => api.getAccount(accountId), POLL_OPTIONS).toMatchObject({ privileged: true });
  });

  test.skipIf(backend !== 'embedded')(
    'sees an outage and the cause of a failed copy, and retries one file and all files',
    async () => {
      const page = await signIn({ colorScheme: 'dark' });
      await clickButton(page, 'Down');
      await page.getByRole('button', { name: 'Down', pressed: true }).waitFor();
      await chooseFiles(page, getButton(page, 'Choose files'), [
        createFilePayload('kept.txt'),
        createFilePayload('lost.txt'),
        createFilePayload('missing.txt'),
      ]);
      await clickButton(page, 'Upload 3 files');
      await waitForText(page, '3 of 3 uploaded');
      const id = getOrderId(page);
      const getReplicationStatuses = async () =>
        (await harness.admin.getOrder(id)).files.map(({ replication }) =>
          replication?.parked ? 'parked' : replication?.status,
        );
      await expect.poll(getReplicationStatuses, POLL_OPTIONS).toEqual(['parked', 'parked', 'parked']);
      await navigateTo(page, 'Replication');
      await waitForText(page, 'Replica down');
      await waitForText(page.getByRole('row', { name: 'kept.txt' }), 'Parked');
      await page.getByRole('img', { name: /^Backlog since .* peaking at [1-9]/ }).waitFor();
      await expectAccessible(page);

      const { s3: endpoint, region, bucket, accessKeyId, secretAccessKey } = harness.stack.aws;
      const s3 = new S3({ endpoint, region, credentials: { accessKeyId, secretAccessKey }, forcePathStyle: true });
      for (const lost of (await harness.admin.getOrder(id)).files.slice(1))
        await s3.deleteObject({ Bucket: bucket, Key: getObjectKey(id, lost.id) });
      await clickButton(page, 'Up');
      await expect.poll(getReplicationStatuses, POLL_OPTIONS).toEqual(['REPLICATED', 'FAILED', 'FAILED']);
      await clickButton(page, 'Failed');
      await waitForText(
        page.getByRole('row', { name: 'lost.txt' }),
        (await harness.admin.getOrder(id)).files[1].replication.lastError.message,
      );
      await clickButton(page, 'Retry lost.txt');
      await waitForText(page, '1 file requeued');
      await expect.poll(getReplicationStatuses, POLL_OPTIONS).toEqual(['REPLICATED', 'FAILED', 'FAILED']);
      await clickButton(page, 'Retry all failed');
      await waitForText(page, '2 files requeued');
    },
  );

  test('a lost response creates, rotates and disables a webhook once', async () => {
    const { url } = await startReceiver();
    const page = await signIn();
    const dialog = page.getByRole('dialog');
    const sentKeys: string[] = [];
    page.on('request', (request) => {
      const key = request.headers()['idempotency-key'];
      if (key) sentKeys.push(key);
    });
    async function submitTwice(label: string, urlPattern: string) {
      await loseResponse(page, 'POST', urlPattern);
      await clickButton(dialog, label);
      await waitForText(dialog, 'This may have gone through');
      await clickButton(dialog, label);
      await clickButton(dialog, 'Done');
    }
    await navigateTo(page, 'Webhooks');
    await clickButton(page, 'New webhook');
    await dialog.getByLabel('URL').fill(url);
    await submitTwice('Create webhook', '**/v1/webhooks');
    const { items } = await harness.admin.listWebhooks();
    onTestFinished(() => harness.admin.deleteWebhook(items[0].id));
    expect(items).toHaveLength(1);
    await page.getByRole('link', { name: url }).click();
    for (let rotation = 0; rotation < 2; rotation++) {
      await clickButton(page, 'Rotate secret');
      await submitTwice('Rotate', '**/rotate');
    }
    expect(sentKeys.map((key) => sentKeys.indexOf(key))).toEqual([0, 0, 2, 2, 4, 4]);

    await loseResponse(page, 'PATCH', '**/v1/webhooks/*');
    await clickButton(page, 'Disable');
    await clickButton(dialog, 'Disable');
    await waitForText(page, 'because an admin turned it off');
    expect(await dialog.count()).toBe(0);
    await expectAccessible(page);
    await clickButton(page, 'Enable');
    await clickButton(dialog, 'Enable');
    await waitForText(page, /^Enabled$/);
  });

  test('sees notices for a failing webhook, a primary outage and a former replica', async () => {
    const page = await signIn();
    const since = new Date().toISOString();
    await patchResponses(page, '**/v1/webhooks', {
      items: [{ id: 'whk_1', url: 'https://example.com/', enabled: true, failingSince: since, createdAt: since }],
    });
    await patchResponses(page, '**/replication/health', {
      primaryBreaker: { state: 'OPEN', since, cause: { type: 'InternalError', message: HTML_PAYLOAD } },
      formerReplicas: [{ bucket: 'old-replica', replacedAt: since, remainingFiles: 2 }],
    });
    await navigateTo(page, 'Webhooks');
    await waitForText(page, 'Failing since');
    await navigateTo(page, 'Replication');
    await waitForText(page, 'Primary down');
    await waitForText(page, /^Open$/);
    await waitForText(page, HTML_PAYLOAD);
    await waitForText(page, /old-replica at Amazon S3 was the replica .* only replica of 2 files/);
    await expectAccessible(page);
  });

  test('finds the orders whose expiry is blocked, and resolves one', async () => {
    const { api } = await harness.createCustomer(10);
    const submit = (name: string) => api.submit({ files: [{ name, data: Buffer.from(name) }], confirm: false });
    const [blocked] = [await submit('blocked'), await submit('other')];
    await blockExpiry(harness.stack, blocked.id);
    const page = await signIn();
    await navigateTo(page, 'Orders');
    await clickButton(page, 'Show them');
    await expect
      .poll(() => page.getByRole('cell').getByRole('link', { name: 'ord_' }).allInnerTexts(), POLL_OPTIONS)
      .toEqual([blocked.id.slice(0, 12)]);
    await page.getByRole('cell').getByRole('link', { name: 'ord_' }).click();
    await waitForText(page, 'waive it first to run it free');
    await expectAccessible(page);
    await clickButton(page, 'Cancel order');
    await waitForText(page.getByRole('dialog'), 'Cancelling erases its files');
    await clickButton(page, 'Close');
    await clickButton(page, 'Confirm order');
    await waitForText(page, 'The job is under way');
    expect((await harness.admin.listOrders({ expiryBlocked: true })).items).toEqual([]);
  });

  test('signs in with a worker key, which reads orders and changes nothing', async () => {
    const { api } = await harness.createCustomer(10);
    const { id } = await api.submit({ files: [{ name: 'a.txt', data: Buffer.from('a') }], confirm: false });
    const page = await harness.openPage('/');
    await page.getByLabel('API key').fill((await harness.admin.createKey({ role: 'worker' })).key);
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: id.slice(0, 12) }).click();
    await waitForText(page, /^Worker$/);
    expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['Orders', 'API reference']);
    const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Download a.txt')]);
    expect(download.suggestedFilename()).toBe('a.txt');
    expect(await page.getByRole('main').getByRole('button').count()).toBe(1);
  });

  test('fires 100 confirms, lets the demo worker finish the job, and replays its webhook', async () => {
    const { url, events } = await startReceiver();
    const { api } = await harness.createCustomer(10);
    const meteredOrder = await api.submit({
      kind: 'transcription',
      units: 4,
      files: [{ name: 'a', data: Buffer.from('a') }],
    });
    const page = await signIn();
    const dialog = page.getByRole('dialog');
    await navigateTo(page, 'Webhooks');
    await clickButton(page, 'New webhook');
    await dialog.getByLabel('URL').fill(url);
    for (const type of ['order.cancelled', 'order.refunded'])
      expect(await dialog.getByLabel(type).isChecked()).toBe(true);
    await clickButton(dialog, 'Create webhook');
    expect(await dialog.getByLabel('Signing secret').inputValue()).toMatch(/^whsec_/);
    await clickButton(dialog, 'Done');

    const before = await harness.admin.getAccount('demo');
    await clickButton(page, 'Fire 100 confirms');
    await clickButton(dialog, 'Fire');
    await waitForText(dialog, '1 call started the job, and the ledger shows 1 charge');
    await waitForText(dialog, /^99$/);
    expect((await harness.admin.getAccount('demo')).balance).toBe(before.balance - 2);
    await dialog.getByRole('link').click();
    await clickButton(dialog, 'Done');
    const id = getOrderId(page);
    await clickButton(page, 'On');
    await getButton(page, 'Download report.txt').waitFor();
    await waitForText(page.getByRole('region', { name: 'Timeline' }), 'Taken by a worker');
    await expect.poll(() => api.getOrder(meteredOrder.id), POLL_OPTIONS).toMatchObject({ usedUnits: 2, refunded: 4 });
    await clickButton(page, 'Off');

    await navigateTo(page, 'Orders');
    await clickButton(page, 'Completed');
    await page.getByRole('link', { name: id.slice(0, 12) }).waitFor();
    expect(await page.getByRole('cell', { name: 'Waiting' }).count()).toBe(0);
    await navigateTo(page, 'Webhooks');
    await page.getByRole('link', { name: url }).click();
    const row = page
      .getByRole('row')
      .filter({ hasText: 'order.confirmed' })
      .filter({ hasText: id.slice(0, 12) });
    await waitForText(row, 'Delivered');
    await expectAccessible(page);
    let replayCount = 0;
    page.on('request', (request) => request.url().endsWith('/replay') && replayCount++);
    await clickButton(row, 'Replay');
    await waitForText(page, 'The event will be sent again');
    // The second click of a double click, which arrives after a fast response.
    await getButton(row, 'Replay').dispatchEvent('click', { detail: 2 });
    await expect.poll(() => events.length - new Set(events.map(({ id }) => id)).size, POLL_OPTIONS).toBe(1);

    await clickButton(page, 'Rotate secret');
    await clickButton(dialog, 'Rotate');
    expect(await dialog.getByLabel('Signing secret').inputValue()).toMatch(/^whsec_/);
    await clickButton(dialog, 'Done');
    expect(replayCount).toBe(1);
    await clickButton(page, 'Delete webhook');
    await clickButton(dialog, 'Delete for good');
    await expect.poll(async () => (await harness.admin.listWebhooks()).items, POLL_OPTIONS).toEqual([]);
  });
}
