import { dirname } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import {
  type ConsoleHarness,
  chooseFiles,
  clickButton,
  createFile,
  createFilePayload,
  getButton,
  POLL_OPTIONS,
  waitForText,
} from './fixture.ts';
import { holdRequest } from './requests.ts';

export function defineEditingTests(harness: ConsoleHarness) {
  /** Opens the page of an order that declares `stored` and `pending`, with only `stored` uploaded. */
  async function openOrder(stored: ReturnType<typeof createFile>[], pending: ReturnType<typeof createFile>[]) {
    const { api } = await harness.createCustomer(10);
    const { id } = await api.createOrder({ files: await api.describe({ files: [...stored, ...pending] }) });
    await api.upload(id, { files: stored });
    const page = await harness.openPage(`/#token=${(await api.createOrderToken(id, { allowEdits: true })).token}`);
    await waitForText(page, `${stored.length} of ${stored.length + pending.length} uploaded`);
    return { page, listFiles: async () => (await api.getOrder(id)).files.map(({ name, size }) => `${name} ${size}`) };
  }

  const selectFiles = (page: Page, ...files: ReturnType<typeof createFilePayload>[]) =>
    chooseFiles(page, getButton(page, 'Choose files'), files);

  test('a file replaces a PENDING file of the same name, but not a STORED one', async () => {
    const { page, listFiles } = await openOrder([createFile('kept.txt', 'old')], [createFile('late.txt', 'old')]);
    await selectFiles(page, createFilePayload('kept.txt', 'newer'), createFilePayload('late.txt', 'newer'));
    await waitForText(page, '2 of 2 uploaded');
    await waitForText(page, '"kept.txt" is uploaded already');
    expect(await listFiles()).toEqual(['kept.txt 3', 'late.txt 5']);

    await chooseFiles(page, getButton(page, 'Replace kept.txt'), createFilePayload('kept.txt', 'newer'));
    await expect.poll(listFiles, POLL_OPTIONS).toEqual(['late.txt 5', 'kept.txt 5']);
  });

  test('a download leaves an upload running and triggers no unload prompt', async () => {
    const { page } = await openOrder([createFile('a.txt')], [createFile('b.txt')]);
    const dialogs: string[] = [];
    page.on('dialog', (dialog) => dialogs.push(dialog.type()));
    const heldPut = await holdRequest(page, 'PUT', /fil_/);
    await selectFiles(page, createFilePayload('b.txt'));
    const put = await heldPut.route;
    const [download] = await Promise.all([page.waitForEvent('download'), clickButton(page, 'Download a.txt')]);
    expect([download.suggestedFilename(), dialogs]).toEqual(['a.txt', []]);
    await put.continue();
    await waitForText(page, '2 of 2 uploaded');
  });

  test('a directory upload resumes from individual files, unless their base names are ambiguous', async () => {
    const pending = [createFile('case/b', 'b'), createFile('case/1/c', 'c'), createFile('case/2/c', 'c')];
    const { page, listFiles } = await openOrder([createFile('case/a', 'a')], pending);
    await selectFiles(page, createFilePayload('a'), createFilePayload('b'), createFilePayload('c'));
    await waitForText(page, '2 of 4 uploaded');
    await waitForText(page, 'Several of this order\'s files are named "c". Choose their folder.');
    expect(await listFiles()).toEqual(['case/a 1', 'case/b 1', 'case/1/c 1', 'case/2/c 1']);
  });

  test('a subdirectory resumes its files, an unrelated file takes over none, and Replace keeps the directory', async () => {
    const pending = [createFile('case/day/b', 'b'), createFile('case/notes', 'old')];
    const { page, listFiles } = await openOrder([createFile('case/day/a', 'a')], pending);
    await harness.writeTempFile('day/a', 'a');
    await chooseFiles(page, getButton(page, 'Choose a folder'), dirname(await harness.writeTempFile('day/b', 'b')));
    await waitForText(page, '2 of 3 uploaded');
    await selectFiles(page, createFilePayload('notes', 'new'));
    await waitForText(page, '3 of 4 uploaded');
    await chooseFiles(page, getButton(page, 'Replace case/day/a'), createFilePayload('fixed'));
    await expect.poll(listFiles, POLL_OPTIONS).toEqual(['case/day/b 1', 'case/notes 3', 'notes 3', 'case/day/fixed 5']);
  });
}
