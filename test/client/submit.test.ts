import { describe, expect, test } from 'vitest';
import { PauseController } from '../../client/node/index.ts';
import { hashSha256 } from '../support/bytes.ts';
import { generateBytes, listSentParts, PART_BYTES, POLL_OPTIONS, useStack } from './fixture.ts';

const harness = useStack();
const createSmallFile = (name = 'a.txt', text = name) => new File([text], name);
const listApiCalls = () => harness.proxy.requests.map(({ name }) => name).filter((name) => name !== 'PUT');

describe('submit', () => {
  test('100 small files take two API calls', async () => {
    const files = Array.from({ length: 100 }, (_, index) => createSmallFile(`${index}.txt`));
    const order = await harness.createClient().submit({ files, metadata: { case: 'A-17' } });
    expect(order).toMatchObject({ status: 'PROCESSING', fileCount: 100, charged: 1, metadata: { case: 'A-17' } });
    expect(listApiCalls()).toEqual(['createOrder', 'confirmOrder']);
  });

  test('further files are signed together', async () => {
    const files = Array.from({ length: 110 }, (_, index) => createSmallFile(`${index}.txt`));
    await harness.createClient().submit({ files, confirm: false });
    expect(listApiCalls()).toEqual(['createOrder', 'signUploads', 'getOrder']);
    expect(harness.proxy.filterRequests('PUT').filter(({ status }) => status === 200)).toHaveLength(110);
    expect(await harness.listOrders()).toMatchObject([{ status: 'WAITING' }]);
  });

  test('0 bytes, one part and one byte more are stored and replicated, from paths, Files and bytes', async () => {
    const contents = [
      generateBytes(0),
      generateBytes(PART_BYTES, 1),
      generateBytes(PART_BYTES + 1, 2),
      generateBytes(0),
    ];
    const files = [
      harness.writeFile('empty', contents[0]),
      { name: 'one-part', data: contents[1] },
      new File([contents[2]], 'two-parts'),
      createSmallFile('empty-file', ''),
    ];
    const reports = [];
    const order = await harness.createClient().submit({ files, onProgress: (progress) => reports.push(progress) });
    expect(order.files.map((file) => file.partSizeBytes)).toEqual([undefined, undefined, PART_BYTES, undefined]);
    expect(await harness.getStoredHashes(order.id)).toEqual(contents.map(hashSha256));

    const totalBytes = 2 * PART_BYTES + 1;
    expect(reports[0]).toMatchObject({ sentBytes: 0, totalBytes });
    expect(reports.some(({ sentBytes, secondsLeft }) => sentBytes < PART_BYTES && secondsLeft > 0)).toBe(true);
    expect(reports.at(-1)).toMatchObject({ sentBytes: totalBytes, files: files.map(() => ({ stored: true })) });
    const listReplicationStatuses = async () =>
      (await harness.admin.getOrder(order.id)).files.map((file) => file.replication?.status);
    await expect.poll(listReplicationStatuses, POLL_OPTIONS).toEqual(files.map(() => 'REPLICATED'));
  });

  test('a multipart file of exactly one part', async () => {
    const data = generateBytes(PART_BYTES);
    const order = await harness
      .createClient({ multipartAboveBytes: 0 })
      .submit({ files: [harness.writeFile('a', data), createSmallFile('b', '')] });
    expect(harness.proxy.filterRequests('completeUpload')).toHaveLength(1);
    expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256(data), hashSha256('')]);
  });

  test('file names round-trip unchanged', async () => {
    const names = ['상악 모델.stl', 'über.stl', 'über.stl'.normalize('NFD'), 'a + b%20.stl', `it's "final".png`];
    names.push(`${'x'.repeat(251)}.stl`, '<img src=x>.stl', 'scan.stl', 'scan.stl');
    const files = [...names, 'photos\\day 1\\a.jpg'].map((name, index) => createSmallFile(name, `file ${index}`));
    const order = await harness.createClient().submit({ files });
    expect(order.files.map(({ name }) => name)).toEqual([...names, 'photos/day 1/a.jpg']);
    expect(await harness.getStoredHashes(order.id)).toEqual(files.map((_, index) => hashSha256(`file ${index}`)));
  });

  test('slots match extensions and content types case-insensitively', async () => {
    const files = [
      { slot: 'upper', data: new File(['u'], 'SCAN.STL'), contentType: 'Model/STL; charset=binary' },
      { slot: 'lower', path: harness.writeFile('lower.stl', 'l') },
    ];
    const order = await harness.createClient().submit({ kind: 'scan', files });
    expect(order).toMatchObject({ charged: 3, files: [{ slot: 'upper' }, { slot: 'lower', name: 'lower.stl' }] });
  });

  test.each([
    ['a line break', () => [createSmallFile('a\nb')], 'invalid_input'],
    ['a path traversal', () => [createSmallFile('../a')], 'invalid_input'],
    ['1,001 files', () => Array(1001).fill(createSmallFile()), 'too_large'],
    ['a missing path', () => [`${harness.directory}/absent`], 'file_unreadable'],
    ['a directory', () => [harness.directory], 'file_unreadable'],
  ])('%s is rejected before any request', async (_, files, code) => {
    await expect(harness.createClient().submit({ files: files() })).rejects.toMatchObject({ code });
    expect(harness.proxy.requests).toEqual([]);
  });

  test('concurrent uploads share one connection limit', async () => {
    let [openCount, maxOpenCount] = [0, 0];
    harness.proxy.rules.push(async ({ name }) => {
      if (name !== 'PUT') return;
      maxOpenCount = Math.max(maxOpenCount, ++openCount);
      await expect.poll(() => harness.proxy.filterRequests('PUT').length, POLL_OPTIONS).toBeGreaterThanOrEqual(2);
      await expect
        .poll(() => harness.proxy.filterRequests('createOrder').every(({ status }) => status), POLL_OPTIONS)
        .toBe(true);
      openCount--;
    });
    const tollgate = harness.createClient({ connections: 2 });
    await Promise.all(['a', 'b', 'c'].map((name) => tollgate.submit({ files: Array(3).fill(createSmallFile(name)) })));
    expect(maxOpenCount).toBe(2);
  });

  test('a pause stops requests, holds no connection, and resumes at the missing part', async () => {
    const [pauseController, tollgate, data] = [
      new PauseController(),
      harness.createClient({ connections: 1 }),
      generateBytes(PART_BYTES + 9),
    ];
    const submitted = tollgate.submit({ files: [{ name: 'a', data }], pauseController });
    await harness.stallParts(2);
    await expect.poll(() => listSentParts(harness.proxy), POLL_OPTIONS).toEqual([1, 2]);
    pauseController.pause();
    harness.proxy.reset();
    await tollgate.submit({ files: [createSmallFile()] });
    expect(listSentParts(harness.proxy)).toEqual([undefined]);
    harness.proxy.reset();
    pauseController.resume();
    expect(await harness.getStoredHashes((await submitted).id)).toEqual([hashSha256(data)]);
    expect(listSentParts(harness.proxy)).toEqual([2]);
  });

  test('an error in onProgress ends the upload', async () => {
    const onProgress = () => JSON.parse('{');
    await expect(harness.createClient().submit({ files: [createSmallFile()], onProgress })).rejects.toThrow(
      SyntaxError,
    );
    expect(harness.proxy.filterRequests('confirmOrder')).toEqual([]);
  });
});

describe('an existing order', () => {
  test('step by step, with an order token, from files picked again in another order', async () => {
    const files = [createSmallFile('scan.stl', 'one'), createSmallFile('scan.stl', 'two'), createSmallFile('b\\c.txt')];
    const owner = harness.createClient();
    const { id } = await owner.createOrder({ files: await owner.describe({ files }) });
    const tokenClient = harness.createClient({ key: (await owner.createOrderToken(id)).token });

    await tokenClient.upload(id, { files: [files[1]] });
    await expect(tokenClient.upload(id, { files: [createSmallFile('scan.stl', 'six')] })).rejects.toMatchObject({
      code: 'file_mismatch',
    });
    const order = await tokenClient.getOrder(id);
    const matches = await tokenClient.matchFiles(order, { files: [createSmallFile('other'), files[0]] });
    expect(matches.map((file) => file?.id)).toEqual([undefined, order.files[0].id]);
    await tokenClient.upload(order, { files: files.toReversed() });
    await tokenClient.confirm(id);
    expect(await harness.getStoredHashes(id)).toEqual(['one', 'two', 'b\\c.txt'].map(hashSha256));
  });

  test('content that differs from the declared checksum is rejected, and the correct content can still be uploaded', async () => {
    const tollgate = harness.createClient();
    const order = await tollgate.createOrder({ files: [{ name: 'a', size: 5, sha256: hashSha256('right') }] });
    const wrong = tollgate.upload(order, { files: [createSmallFile('a', 'wrong')] });
    await expect(wrong).rejects.toMatchObject({ code: 'checksum_mismatch' });
    await tollgate.upload(order, { files: [createSmallFile('a', 'right')] });
    expect(await tollgate.confirm(order.id)).toMatchObject({ status: 'PROCESSING' });
  });

  test('a file is replaced once, although the response is lost', async () => {
    const tollgate = harness.createClient();
    const order = await tollgate.submit({ files: [createSmallFile('keep'), createSmallFile('old')], confirm: false });
    harness.proxy.fail('editFiles', 'lose-response');
    await tollgate.addFiles(order.id, { files: [createSmallFile('new')], remove: [order.files[1].id] });
    await tollgate.confirm(order.id);
    expect(await harness.getStoredHashes(order.id)).toEqual(['keep', 'new'].map(hashSha256));
  });

  describe('called again after a failure', () => {
    const names = ['one PUT', 'a multipart file', 'another multipart file'];
    const files = names.map((name) => createSmallFile(name));
    const options = { multipartAboveBytes: 10, uploadRetries: 0, connections: 1 };

    /** Fails the second multipart file, once the first is stored. */
    async function failOnce(send: () => Promise<unknown>) {
      const listCompletions = () => harness.proxy.filterRequests('completeUpload');
      harness.proxy.rules.push(async (request) => {
        if (request !== listCompletions()[1]) return;
        await expect.poll(() => listCompletions()[0].status, POLL_OPTIONS).toBe(200);
        return 'cut';
      });
      await expect(send()).rejects.toMatchObject({ code: 'network' });
      harness.proxy.reset();
    }

    test('addFiles resumes the files that it added', async () => {
      const tollgate = harness.createClient(options);
      const order = await tollgate.submit({ files: [createSmallFile('old')], confirm: false });
      const addFiles = (inputFiles = files) =>
        tollgate.addFiles(order.id, { files: inputFiles, remove: [order.files[0].id] });
      await failOnce(addFiles);
      const added = await addFiles([createSmallFile('new'), ...files]);
      expect(added.map(({ name }) => name)).toEqual(['new', ...names]);
      expect(listSentParts(harness.proxy).filter(Boolean)).toEqual([]);
      expect(await addFiles()).toMatchObject(added.slice(1).map(({ id }) => ({ id })));
      await tollgate.confirm(order.id);
      expect(await harness.getStoredHashes(order.id)).toEqual([...names, 'new'].map(hashSha256));
    });

    test("uploadResults resumes only its own lease's results", async () => {
      const { id } = await harness.createClient().submit({ files: [createSmallFile()] });
      const worker = harness.createClient({ ...options, key: (await harness.admin.createKey({ role: 'worker' })).key });
      const leaseToken = (await worker.claimJob(id)).lease.token;
      await failOnce(() => worker.uploadResults(id, { leaseToken, files }));
      const stale = worker.uploadResults(id, { leaseToken: 'lease_old', files });
      await expect(stale).rejects.toMatchObject({ code: 'lease_lost' });
      await worker.uploadResults(id, { leaseToken, files });
      const changed = files.with(1, createSmallFile(names[1], names[1].toUpperCase()));
      await expect(worker.uploadResults(id, { leaseToken, files: changed })).rejects.toMatchObject({
        code: 'file_mismatch',
      });
      await worker.completeOrder(id, { leaseToken });
      expect(await harness.getStoredHashes(id, 'results')).toEqual(names.map(hashSha256));
    });
  });

  test('addFiles adds an identical file again if its slot differs or it replaces itself', async () => {
    const [tollgate, data] = [harness.createClient(), createSmallFile('a.stl')];
    const order = await tollgate.submit({
      kind: 'scan',
      draft: true,
      files: [{ data, slot: 'upper' }],
      confirm: false,
    });
    await tollgate.addFiles(order.id, { files: [data] });
    await tollgate.addFiles(order.id, { files: [{ data, slot: 'upper' }], remove: [order.files[0].id] });
    expect((await tollgate.getOrder(order.id)).files.map(({ slot }) => slot)).toEqual([undefined, 'upper']);
  });

  test('a rejected addFiles changes nothing, and its field has the index in the files option', async () => {
    const tollgate = harness.createClient();
    const files = Array.from({ length: 120 }, (_, index) => createSmallFile(`${index}.jpg`));
    const order = await tollgate.submit({
      kind: 'media',
      files: [files[0], createSmallFile('old.jpg')],
      confirm: false,
    });
    const edit = { files: [...files, createSmallFile('notes.txt')], remove: [order.files[1].id] };
    await expect(tollgate.addFiles(order.id, edit)).rejects.toMatchObject({
      message: '"notes.txt": its type is text/plain, and must be image/* or video/*',
      field: 'files[120].contentType',
    });
    const unchanged = { version: order.version, files: order.files.map(({ id }) => ({ id })) };
    expect(await tollgate.getOrder(order.id)).toMatchObject(unchanged);
  });

  test('a stored file that declared a SHA-256 matches only its own bytes', async () => {
    const [tollgate, correct, wrong] = [
      harness.createClient(),
      createSmallFile('a', 'right'),
      createSmallFile('a', 'wrong'),
    ];
    const created = await tollgate.createOrder({ files: [{ name: 'a', size: 5, sha256: hashSha256('right') }] });
    const [{ id: fileId }] = await tollgate.upload(created, { files: [correct] });
    // This copy of the order still says PENDING, so the store would return 412 and not compare the bytes.
    await expect(tollgate.upload(created, { files: [wrong] })).rejects.toMatchObject({ code: 'checksum_mismatch' });
    await tollgate.completeUpload(created.id, fileId);
    const order = await tollgate.getOrder(created.id);
    await expect(tollgate.upload(order, { files: [wrong] })).rejects.toMatchObject({ code: 'file_mismatch' });
    expect(await tollgate.matchFiles(order, { files: [wrong, correct] })).toMatchObject([undefined, { id: fileId }]);
    await tollgate.addFiles(order.id, { files: [wrong, correct] });
    await tollgate.confirm(order.id);
    expect(await harness.getStoredHashes(order.id)).toEqual(['right', 'wrong'].map(hashSha256));
  });

  test('a multipart file that was completed with other bytes after it was matched is an error', async () => {
    const tollgate = harness.createClient({ multipartAboveBytes: 0 });
    const order = await tollgate.createOrder({ files: [{ name: 'a', size: 5, multipart: true }] });
    await tollgate.upload(order, { files: [createSmallFile('a', 'first')] });
    const uploaded = tollgate.upload(order, { files: [createSmallFile('a', 'other')] });
    await expect(uploaded).rejects.toMatchObject({ code: 'checksum_mismatch' });
  });

  test('uploadResults adds results again that were dropped since', async () => {
    const { id } = await harness.createClient().submit({ files: [createSmallFile()] });
    const files = [createSmallFile('log')];
    await harness.admin.uploadResults(id, { files });
    const [{ upload }] = (await harness.admin.addResults(id, { files: [{ name: 'draft', size: 5 }], replace: true }))
      .added;
    await fetch(upload.url, { ...upload, body: 'draft' });
    const added = await harness.admin.uploadResults(id, { files });
    expect(await harness.admin.uploadResults(id, { files })).toMatchObject([{ id: added[0].id }]);
    await harness.admin.completeOrder(id);
    expect(await harness.getStoredHashes(id, 'results')).toEqual(['draft', 'log'].map(hashSha256));
  });

  test('a worker uploads results, and waitFor resolves to the completed order', async () => {
    const { id } = await harness.createClient().submit({ files: [createSmallFile()] });
    const ended = harness.createClient().waitFor(id);
    const worker = harness.createClient({
      key: (await harness.admin.createKey({ role: 'worker' })).key,
      multipartAboveBytes: 10,
    });
    const leaseToken = (await worker.claimJob(id)).lease.token;
    await worker.uploadResults(id, {
      leaseToken,
      files: [createSmallFile('log'), createSmallFile('a multipart model')],
    });
    await worker.completeOrder(id, { leaseToken });
    expect(await ended).toMatchObject({ status: 'COMPLETED' });
    expect(await harness.getStoredHashes(id, 'results')).toEqual(['log', 'a multipart model'].map(hashSha256));
  });
});
