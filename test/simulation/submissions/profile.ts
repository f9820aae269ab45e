/** The distributions that a run samples. A value that is listed twice is twice as likely. */
export const DEFAULT_PROFILE = {
  userCount: 4,
  injectsFaults: true,
  /** Submissions that one user has in progress at once. */
  concurrency: [1, 1, 2, 3],
  initialBalances: [0, 0, 4, 12, 100],
  staffProbability: 0.08,
  autoConfirmProbability: 0.4,
  /** The probability of `confirm: true` in a submission's first attempt. Later attempts always confirm. */
  confirmProbability: 0.9,
  /** The probability of repeating a successful mutating request later. */
  repeatProbability: 0.1,
  maxUnfundedBytes: [700, 5000],
  /** Keys of `PAGE_TYPES`, or `checkout`. */
  pageTypes: ['sdk', 'sdk', 'asyncStore', 'noStore', 'uppy', 'uppy', 'checkout'],
  /** Keys of `INTERRUPTIONS`: what happens during an attempt. */
  interruptions: [
    ...['none', 'none', 'reload', 'cancel', 'cancel', 'doubleClick', 'openSecondTab', 'loseResponses'],
    ...['editOrder', 'topUp', 'waiveOrder'],
  ],
  /** The request that triggers an interruption. */
  triggerRoutes: ['createOrder', 'putObject', 'putObject', 'completeUpload', 'confirmOrder', 'confirmOrder'],
  /** Keys of `ACTIONS`: what happens between two attempts. */
  actions: [
    ...[
      'topUp',
      'topUp',
      'reload',
      'reload',
      'switchUser',
      'toggleAutoConfirm',
      'raisePrices',
      'waitRandomly',
      'discardFiles',
    ],
    ...[
      'correctFile',
      'removeFile',
      'addFile',
      'reorderFiles',
      'clearFiles',
      'touchFiles',
      'editOrder',
      'waiveOrder',
      'downloadOrder',
    ],
  ],
  /** Keys of `OPERATOR_ACTIONS`. */
  operatorActions: [
    'raisePrices',
    'rotateSecret',
    'rotateSecret',
    'respondGone',
    'respondThrottled',
    'cycleKey',
    'togglePrivilege',
  ],
};

export type Profile = typeof DEFAULT_PROFILE;
