import { createEdit, type Mutation } from './mutation.ts';
import { BASE, CANCEL_AT_CONFIRM, EDIT_DURING_UPLOAD, UNPAID } from './profiles.ts';

export const CLIENT_MUTATIONS: Record<string, Mutation> = {
  "resumption by the JWT's issuer and subject": {
    edits: [createEdit('client/submission/fingerprint.ts', '[claims.iss, claims.sub]', 'credential')],
    profile: { ...UNPAID, actions: ['reload'] },
    invariant: 'checkSingleCharge',
  },
  'separate entries for the users of one browser': {
    edits: [createEdit('client/submission/fingerprint.ts', '[claims.iss, claims.sub]', 'claims.iss')],
    profile: { ...UNPAID, actions: ['switchUser', 'reload'] },
    invariant: 'checkSingleCharge',
  },
  'recognising a revised selection': {
    edits: [
      createEdit('client/submission/fingerprint.ts', "? 'revision' : 'unrelated'", "? 'unrelated' : 'unrelated'"),
    ],
    profile: { ...UNPAID, actions: ['correctFile', 'removeFile'] },
    invariant: 'checkSingleCharge',
  },
  "cancelling a submission's predecessor": {
    edits: [
      createEdit('client/submission/submission.ts', 'order && !(await this.#isEditedDraft(entry, order))', 'false'),
    ],
    profile: { ...UNPAID, actions: ['correctFile'] },
    invariant: 'checkChosenFiles',
  },
  'the already_paid error': {
    edits: [createEdit('client/submission/submission.ts', 'if (this.#isUsable(current))', 'if (false)')],
    profile: { ...BASE, interruptions: ['loseResponses'], triggerRoutes: ['confirmOrder'], actions: ['correctFile'] },
    invariant: 'checkSingleCharge',
  },
  'the lock on the resume store': {
    edits: [
      createEdit('client/submission/registry.ts', 'this.locks.runExclusive(scope, operation)', 'operation()'),
      createEdit('client/submission/submission.ts', 'isSoleEntry || !isNew', 'true'),
    ],
    profile: { ...BASE, pageTypes: ['asyncStore'], interruptions: ['doubleClick'], userCount: 4 },
    invariant: 'checkSingleCharge',
  },
  "a client's entries in memory": {
    edits: [createEdit('client/submission/registry.ts', 'this.#memory.set(entry.key, entry);')],
    profile: { ...UNPAID, pageTypes: ['noStore'] },
    invariant: 'checkSingleCharge',
  },
  "comparing a resumed order's files": {
    edits: [createEdit('client/submission/submission.ts', 'order.fileCount !== context.files.length', 'false')],
    profile: { ...BASE, initialBalances: [0], userCount: 4, actions: ['editOrder', 'topUp'] },
    invariant: 'checkChosenFiles',
  },
  "submit's expectedVersion": {
    edits: [
      createEdit('client/submission/submit.ts', 'onInspection, expectedVersion: current.version', 'onInspection'),
    ],
    profile: EDIT_DURING_UPLOAD,
    invariant: 'checkPriceShown',
  },
  'turning autoConfirm off on resumption': {
    edits: [createEdit('client/submission/submit.ts', 'order.autoConfirm !== autoConfirm', 'false')],
    profile: { ...UNPAID, actions: ['toggleAutoConfirm'] },
    invariant: 'checkDeniedCharge',
  },
  'the rejection of autoConfirm with confirm: false': {
    edits: [createEdit('client/submission/submitter.ts', 'assertValidOptions(options);')],
    profile: { ...UNPAID, confirmProbability: 0 },
    invariant: 'checkDeniedCharge',
  },
  'preventing a charge after an abort': {
    edits: [createEdit('client/submission/submit.ts', 'preventCharge(api, id)', 'Promise.resolve()')],
    profile: CANCEL_AT_CONFIRM,
    invariant: 'checkDeniedCharge',
  },
  "cancelling the order on Uppy's Cancel": {
    edits: [createEdit('client/uppy.ts', 'await this.#getClient().cancelSubmission(batch.resumeHandle)', 'undefined')],
    profile: { ...UNPAID, pageTypes: ['uppy'], actions: ['discardFiles'] },
    invariant: 'checkDeniedCharge',
  },
  'one Uppy batch after a file is replaced': {
    edits: [createEdit('client/uppy.ts', "this.uppy[method]('files-added', this.#onFilesAdded);")],
    profile: { ...BASE, initialBalances: [0], userCount: 4, pageTypes: ['uppy'], actions: ['correctFile', 'topUp'] },
    invariant: 'checkSingleCharge',
  },
  'the comparison of price and files after order_changed': {
    edits: [
      createEdit(
        'client/submission/submit.ts',
        'isEdited || (current.price > quotedOrder.price && !current.inspection?.inspectedAt)',
        'false',
      ),
    ],
    profile: EDIT_DURING_UPLOAD,
    invariant: 'checkPriceShown',
  },
  'preventing a charge after an abort during the last PUT': {
    edits: [
      createEdit('client/submission/submit.ts', 'autoConfirm || order.autoConfirm || order.confirmedAt', 'false'),
      createEdit('client/submission/submission.ts', 'if (order.autoConfirm) this.#guardAbort(order.id);'),
    ],
    profile: { ...CANCEL_AT_CONFIRM, autoConfirmProbability: 1, triggerRoutes: ['putObject'] },
    invariant: 'checkDeniedCharge',
  },
  'the error for an order that another tab has replaced': {
    edits: [createEdit('client/submission/submission.ts', "order?.status !== 'CANCELLED'", 'true')],
    profile: {
      ...BASE,
      userCount: 4,
      initialBalances: [0],
      interruptions: ['openSecondTab', 'none'],
      actions: ['correctFile', 'topUp'],
    },
    invariant: 'checkSingleCharge',
  },
  'releasing the batch after uppy.clear()': {
    edits: [createEdit('client/uppy.ts', 'this.#forgetClearedBatches();')],
    profile: {
      ...UNPAID,
      userCount: 4,
      pageTypes: ['uppy'],
      actions: ['clearFiles', 'clearFiles', 'touchFiles', 'correctFile'],
    },
    invariant: 'checkSingleCharge',
  },
  'one Uppy batch after a file is added to a failed upload': {
    edits: [createEdit('client/uppy.ts', '!this.uppy.opts.autoProceed', 'false')],
    profile: { ...BASE, userCount: 3, initialBalances: [0], pageTypes: ['uppy'], actions: ['addFile', 'topUp'] },
    invariant: 'checkSingleCharge',
  },
};
