import Uppy from '@uppy/core';
import { Tab } from '../browser/tab.ts';
import { API_URL } from '../environment/http.ts';
import { MULTIPART_ABOVE_BYTES, pickFile } from './files.ts';

/** Few enough that a lost connection ends an attempt with an error. */
const RETRY_COUNT = 3;

export function createClientOptions(key: string | (() => string)) {
  return {
    url: API_URL,
    key,
    retries: RETRY_COUNT,
    uploadRetries: RETRY_COUNT,
    multipartAboveBytes: MULTIPART_ABOVE_BYTES,
  };
}

/** Records the order and the amount due that the page displays. */
export function displayOrder(attempt, { id, price, waived, waivedAmount = 0 }) {
  attempt.shownPrices.set(id, waived ? 0 : price - waivedAmount);
  attempt.firstShownAt ??= Date.now();
  attempt.submission.lastOrderId = id;
}

/** An SDK error's outcome. Anything else is a defect, and fails the run. */
export function toErrorOutcome(error) {
  if (error.name !== 'TollgateError') throw error;
  return { type: error.code, orderId: error.orderId };
}

export const toOrderOutcome = ({ id, status }) => ({ type: status === 'WAITING' ? 'waiting' : 'paid', orderId: id });

function createSdkPage(tab, options) {
  const client = new tab.sdk.Tollgate(options);
  let controller: AbortController;

  function clickSubmit(attempt) {
    const { signal } = controller;
    const { files, autoConfirm, confirm } = attempt;
    return client
      .submit({
        files: files.map(pickFile),
        autoConfirm,
        confirm,
        signal,
        onOrder: (order) => displayOrder(attempt, order),
      })
      .then(toOrderOutcome, (error) => (error === signal.reason ? { type: 'aborted' } : toErrorOutcome(error)));
  }

  return {
    tab,
    clickSubmit,
    prepareAttempt() {
      controller = new AbortController();
    },
    clickCancel: () => controller.abort(),
  };
}

function createUppyPage(tab, options) {
  const uppy = new Uppy({ logger: { debug() {}, warn() {}, error() {} } });
  uppy.use(tab.sdk.TollgateUploader, {
    ...options,
    onOrder: (order) => displayOrder(tab.attempt, order),
    onAlreadyPaid: ({ id }) => tab.attempt.notices.push({ type: 'already_paid', orderId: id }),
  });
  const plugin = uppy.getPlugin('Tollgate');
  const fileIds = new Map();
  let outcome: object | undefined;
  let cancellation: PromiseWithResolvers<object>;
  uppy.on('info-visible', () => {
    if (uppy.getState().info.at(-1).message.includes('may still be charged'))
      tab.attempt.notices.push({ type: 'abort_failed' });
  });
  uppy.on('upload-success', (_file, { body }) => {
    outcome = toOrderOutcome(body.order);
  });
  uppy.on('upload-error', (_file, error) => {
    outcome = toErrorOutcome(error);
  });

  return {
    tab,
    /** Makes Uppy's list equal to the attempt's files. */
    prepareAttempt({ files, autoConfirm, confirm }) {
      [outcome, cancellation] = [undefined, Promise.withResolvers()];
      if (plugin.opts.autoConfirm !== autoConfirm || plugin.opts.confirm !== confirm)
        plugin.setOptions({ autoConfirm, confirm });
      if (uppy.getFiles().some(({ progress }) => progress.uploadComplete)) uppy.clear();
      for (const [file, id] of fileIds) {
        if (!files.includes(file) || !uppy.getFile(id)) fileIds.delete(file) && uppy.removeFile(id);
      }
      for (const file of files) {
        fileIds.getOrInsertComputed(file, () => uppy.addFile({ name: file.name, data: pickFile(file) }));
      }
    },
    clickSubmit: () => Promise.race([cancellation.promise, uppy.upload().then(() => outcome)]),
    clearFiles: () => uppy.clear(),
    clickCancel() {
      cancellation.resolve({ type: 'cancelled' });
      uppy.cancelAll();
    },
  };
}

/** A store such as IndexedDB, whose every operation takes time. */
function createAsyncStore({ scheduler, random }, { localStorage }) {
  const addLatency = (operation) => async (name: string, value?: string) => {
    await scheduler.sleep(random.nextLogUniform(1, 30));
    return operation(name, value) ?? undefined;
  };
  return {
    get: addLatency(localStorage.getItem),
    set: addLatency(localStorage.setItem),
    delete: addLatency(localStorage.removeItem),
  };
}

export const PAGE_TYPES = {
  sdk: createSdkPage,
  uppy: createUppyPage,
  asyncStore: (tab, options) =>
    createSdkPage(tab, { ...options, resumeStore: createAsyncStore(tab.context.sim, tab.browser) }),
  /** As in Node by default: only the client object links two attempts, so the user never reloads. */
  noStore: createSdkPage,
};

/** Loads a page in a new tab. Each visit, and some requests, have a new JWT. */
export function openPage(context, user, pageType: string) {
  const tab = new Tab(context, user.accountId, user.browser, { isSecureContext: pageType !== 'noStore' });
  return PAGE_TYPES[pageType](
    tab,
    createClientOptions(context.sim.random.nextBoolean(0.5) ? user.issueJwt() : user.issueJwt),
  );
}
