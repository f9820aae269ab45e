import { expect, test } from 'vitest';
import { declareFile, hashCrc32, hashSha256, putUpload } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import { useHarness } from './fixture.ts';

const FIVE_MINUTES_MS = 300_000;
const noSuchUpload = createAwsError('NoSuchUpload', 404);

/** Creates a multipart file and uploads its only part. */
async function createMultipartFixture() {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id, files } = await customer.call('createOrder', { files: [declareFile('a.bin', 'a', { multipart: true })] });
  const signUploads = () => customer.try('signUploads', id, { files: [{ id: files[0].id }] });
  const uploadPart = async () => putUpload({ url: (await signUploads()).body.files[0].partUrls[1] }, 'a');
  await uploadPart();
  return {
    ...{ harness, signUploads, uploadPart },
    completeUpload: () => customer.try('completeUpload', id, files[0].id),
    injectError: (name: string, error: Error) =>
      harness.intercept(({ operation }, send) => (operation === name ? Promise.reject(error) : send())),
  };
}

/** Makes CompleteMultipartUpload time out. Resolves to a function that applies the request to the store afterwards. */
async function injectCompletionTimeout({ harness, completeUpload }) {
  let request: object;
  const stop = harness.intercept(({ operation, input }, send) => {
    if (operation !== 'CompleteMultipartUpload') return send();
    request = input;
    throw createAwsError('TimeoutError');
  });
  expect((await completeUpload()).status).toBe(503);
  stop();
  return () => harness.s3.completeMultipartUpload(request);
}

const IN_PROGRESS_ERRORS = [
  { operation: 'ListParts', error: noSuchUpload },
  { operation: 'CompleteMultipartUpload', error: noSuchUpload },
  { operation: 'CompleteMultipartUpload', error: createAwsError('ConditionalRequestConflict', 409) },
];

test.each(IN_PROGRESS_ERRORS)(
  '$error.name on $operation does not abort a completion in progress',
  async ({ operation, error }) => {
    const fixture = await createMultipartFixture();
    const finishCompletion = await injectCompletionTimeout(fixture);
    fixture.injectError(operation, error);
    fixture.harness.clock.advance(FIVE_MINUTES_MS - 1);
    expect(await fixture.completeUpload()).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    await finishCompletion();
    expect((await fixture.completeUpload()).body).toMatchObject({ status: 'STORED' });
  },
);

test.each(IN_PROGRESS_ERRORS)(
  'five minutes of $error.name on $operation restart the upload',
  async ({ operation, error }) => {
    const fixture = await createMultipartFixture();
    await injectCompletionTimeout(fixture);
    const removeFault = fixture.injectError(operation, error);
    fixture.harness.clock.advance(FIVE_MINUTES_MS - 1);
    expect((await fixture.completeUpload()).status).toBe(503);
    fixture.harness.clock.advance(1);
    expect((await fixture.completeUpload()).body.code).toBe('upload_incomplete');
    removeFault();
    await fixture.uploadPart();
    expect((await fixture.completeUpload()).body).toMatchObject({ status: 'STORED' });
  },
);

test('ConditionalRequestConflict is treated as a completion in progress, even if none was recorded', async () => {
  const fixture = await createMultipartFixture();
  const removeFault = fixture.injectError('CompleteMultipartUpload', createAwsError('ConditionalRequestConflict', 409));
  expect((await fixture.completeUpload()).status).toBe(503);
  removeFault();
  expect((await fixture.completeUpload()).body).toMatchObject({ status: 'STORED' });
});

test('signUploads returns 503 while a completion is in progress', async () => {
  const fixture = await createMultipartFixture();
  await injectCompletionTimeout(fixture);
  fixture.injectError('ListParts', noSuchUpload);
  expect((await fixture.signUploads()).status).toBe(503);
});

test('a missing upload restarts immediately if no completion is in progress', async () => {
  const fixture = await createMultipartFixture();
  fixture.injectError('ListParts', noSuchUpload);
  expect((await fixture.signUploads()).body.files).toMatchObject([
    { storedParts: [], partUrls: { 1: expect.any(String) } },
  ]);
});

test.each([{}, { sha256: hashSha256('solid') }])(
  'complete checks the crc32 of a single PUT that declared %o',
  async (declared) => {
    const harness = await useHarness();
    const customer = await harness.createCustomer();
    const { id, files } = await customer.call('createOrder', { files: [declareFile('a.stl', 'solid', declared)] });
    await harness.put(files[0].upload, 'solid');
    const completeUpload = async (text: string) =>
      (await customer.try('completeUpload', id, files[0].id, { crc32: hashCrc32(text) })).body;
    expect(await completeUpload('SOLID')).toMatchObject({ code: 'checksum_mismatch', field: 'crc32' });
    expect(await completeUpload('solid')).toMatchObject({ status: 'STORED', crc32: hashCrc32('solid') });
  },
);
