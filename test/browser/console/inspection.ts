import { expect, test } from 'vitest';
import { claimInspection } from '../../client/inspector.ts';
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
  waitForText,
} from './fixture.ts';
import { patchResponses, triggerRefresh } from './requests.ts';

export function defineInspectionTests(harness: ConsoleHarness) {
  test('a customer replaces a rejected file, accepts the measured price and follows the job', async () => {
    const { api, key, accountId } = await harness.createCustomer(10);
    const page = await harness.openPage(`/#key=${key}`);
    await page.getByRole('radio', { name: 'mesh' }).check();
    await chooseFiles(
      page,
      getButton(page, 'Choose files'),
      ['good', 'bad', 'worse'].map((name) => createFilePayload(name)),
    );
    await waitForText(page, 'You see the price before you confirm');
    await clickButton(page, 'Upload 3 files');
    const inspection = await claimInspection(harness.admin, accountId);
    await waitForText(page, 'The files are being checked and measured');
    expect(await getButton(page, 'Confirm order').isDisabled()).toBe(true);
    await inspection.reject({ bad: HTML_PAYLOAD, worse: 'It is empty' });
    await triggerRefresh(page);
    await waitForText(page.getByRole('row', { name: 'bad' }), HTML_PAYLOAD);
    await expectAccessible(page);

    await chooseFiles(page, getButton(page, 'Choose files'), createFilePayload('bad', 'repaired'));
    await waitForText(page, 'The files are being checked');
    await waitForText(page.getByRole('row', { name: 'worse' }), 'It is empty');
    await clickButton(page, 'Remove worse');
    await waitForText(page, '2 of 2 uploaded');
    const { id } = await (await claimInspection(harness.admin, accountId)).pass(2);
    await triggerRefresh(page);
    await waitForText(page, 'Their price is 7 credits');
    await page.reload();
    await clickButton(page, 'Accept and confirm');
    await waitForText(page, 'The job is under way');
    const files = [{ id: inspection.order.files.find(({ name }) => name === 'good').id }, { name: 'bad', size: 8 }];
    expect(await api.getOrder(id)).toMatchObject({ charged: 7, files });

    const { lease } = await harness.admin.claimJob(id);
    await harness.admin.heartbeat(id, { leaseToken: lease.token, progress: { fraction: 0.4, message: 'Slicing' } });
    await triggerRefresh(page);
    await waitForText(page, '40%, Slicing');
    await harness.admin.failOrder(id);
  });

  test('a stalled and a failed inspection are explained, and only an admin sees the diagnostics', async () => {
    const { api, accountId } = await harness.createCustomer(10);
    const { id } = await api.submit({ kind: 'mesh', files: [createFile('a')], confirm: false });
    const hostedPage = await harness.openPage(`/#token=${(await api.createOrderToken(id)).token}`, PHONE);
    const now = new Date().toISOString();
    await patchResponses(hostedPage, `**/${id}`, {
      inspection: { status: 'PENDING', requestedAt: now, stalledAt: now },
    });
    await triggerRefresh(hostedPage);
    await waitForText(hostedPage, 'taking longer than it should');
    await hostedPage.unroute(`**/${id}`);
    await (await claimInspection(harness.admin, accountId)).fail('Segmentation fault');
    await triggerRefresh(hostedPage);
    await waitForText(hostedPage, 'could not be checked, so nothing was charged. Tell whoever sent you the link');
    expect(await hostedPage.getByText('Segmentation fault').count()).toBe(0);

    const page = await harness.openPage(`/#key=${harness.stack.adminKey}`);
    await page.goto(`${harness.stack.url}/#/orders`);
    await clickButton(page, 'Show them');
    await page.getByRole('row', { name: 'Check failed' }).getByRole('link', { name: 'ord_' }).click();
    await waitForText(page, 'Segmentation fault');
    await clickButton(page, 'Check again');
    await (await claimInspection(harness.admin, accountId)).pass(2);
    await triggerRefresh(page);
    await clickButton(page, 'Decline');
    await clickButton(page, 'Cancel the order');
    await waitForText(page, 'Nothing was charged, and its files are deleted');
  });
}
