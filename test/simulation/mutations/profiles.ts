/** Funded users who submit once, with no faults. Each mutation adds only the behaviour that needs its guard. */
export const BASE = {
  ...{ userCount: 2, concurrency: [1], injectsFaults: false, operatorActions: [], repeatProbability: 0 },
  ...{ staffProbability: 0, autoConfirmProbability: 0, confirmProbability: 1, maxUnfundedBytes: [1e6] },
  ...{ initialBalances: [100], pageTypes: ['sdk'], interruptions: ['none'], actions: ['topUp'] },
};
export const CHECKOUT = { ...BASE, pageTypes: ['checkout'] };
/** Each order waits for a top-up, which pays for it even if it has been abandoned. */
export const UNPAID = { ...BASE, initialBalances: [0], autoConfirmProbability: 1 };
export const CANCEL_AT_CONFIRM = { ...BASE, userCount: 4, interruptions: ['cancel'], triggerRoutes: ['confirmOrder'] };
export const EDIT_DURING_UPLOAD = { ...BASE, userCount: 4, interruptions: ['editOrder'], triggerRoutes: ['putObject'] };
export const OVER_QUOTA = {
  ...BASE,
  userCount: 1,
  concurrency: [8],
  initialBalances: [0],
  maxUnfundedBytes: [500],
  actions: ['waitRandomly'],
};
