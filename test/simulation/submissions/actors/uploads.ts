import { MINUTE, SECOND } from '../../engine/scheduler.ts';
import { createSubmission, isPaid, recordAttempt } from './attempts.ts';
import { createFile } from './files.ts';
import { raisePrices, topUp, waiveOrder } from './operator.ts';
import { downloadOrder, editOrder } from './order-page.ts';
import { openPage } from './pages.ts';

const MAX_ATTEMPTS = 4;

const withLastOrder = (action) => (session) =>
  session.submission.lastOrderId && action(session, session.submission.lastOrderId);

/**
 * The documented limit of what the SDK can recognise as one submission: half of the smaller selection is unchanged, or
 * the only file has kept its name.
 */
function isRevision(earlier, current) {
  if (earlier.length === 1 && current.length === 1) return earlier[0].name === current[0].name;
  const sharedCount = current.filter(({ bytes }) => earlier.some((file) => file.bytes === bytes)).length;
  return sharedCount > 0 && 2 * sharedCount >= Math.min(earlier.length, current.length);
}

const changeFiles =
  (getFiles) =>
  ({ context, submission }) => {
    const files = getFiles(submission.files, context.sim);
    if (submission.attempts.every((attempt) => !attempt.files || isRevision(attempt.files, files)))
      submission.files = files;
  };

function reloadPage(session) {
  if (session.pageType === 'noStore') return;
  session.page.tab.close();
  session.page = openPage(session.context, session.submission.user, session.pageType);
}

/** What may happen between two attempts. */
const ACTIONS = {
  reload: reloadPage,
  topUp: ({ context, submission }) => topUp(context, submission.user),
  raisePrices: ({ context }) => raisePrices(context),
  waiveOrder: withLastOrder(({ context }, orderId) => waiveOrder(context, orderId)),
  editOrder: withLastOrder(({ context, submission }, orderId) => editOrder(context, submission, orderId)),
  downloadOrder: withLastOrder(({ context, submission }, orderId) => downloadOrder(context, submission, orderId)),
  waitRandomly: ({ context: { sim } }) => sim.scheduler.sleep(sim.random.nextLogUniform(SECOND, 5 * MINUTE)),
  toggleAutoConfirm: ({ submission }) => Object.assign(submission, { autoConfirm: !submission.autoConfirm }),
  correctFile: changeFiles((files, sim) => {
    const index = sim.random.nextInt(0, files.length - 1);
    return files.with(
      index,
      createFile(sim, files[index].name, sim.random.pickItem([files[index].bytes.length, undefined])),
    );
  }),
  removeFile: changeFiles((files, sim) => files.toSpliced(sim.random.nextInt(0, files.length - 1), 1)),
  addFile: changeFiles((files, sim) => [...files, createFile(sim, `added-${sim.random.nextNonce().slice(0, 6)}.bin`)]),
  reorderFiles: changeFiles((files) => files.toReversed()),
  touchFiles: changeFiles((files, sim) => files.map((file) => ({ ...file, lastModified: sim.scheduler.now }))),
  /** `uppy.clear()`, which emits no event. */
  clearFiles: ({ page }) => page.clearFiles?.(),
  /** Uppy's Cancel, while it shows an error. */
  discardFiles({ context, submission, page, pageType }) {
    if (pageType !== 'uppy' || !page.tab.attempt) return;
    const { shownPrices } = page.tab.attempt;
    return recordAttempt(context, submission, page.tab, { discardedOrderIds: [...shownPrices.keys()] }, async () => {
      page.clickCancel();
      return { type: 'cancelled' };
    });
  },
  /** Another user of the same browser submits the same files. */
  async switchUser({ context, submission: { user, files }, pageType }) {
    if (!user.otherUser) return;
    const submission = createSubmission(context, user.otherUser(), files);
    await topUp(context, submission.user, 100);
    await submitFiles(context, submission, openPage(context, submission.user, pageType));
  },
};

/** What may happen during an attempt. Each runs only if the attempt is still in progress. */
const INTERRUPTIONS = {
  none() {},
  reload: reloadPage,
  topUp: ACTIONS.topUp,
  waiveOrder: ACTIONS.waiveOrder,
  editOrder: ACTIONS.editOrder,
  cancel: ({ page }) => page.clickCancel(),
  doubleClick({ page, pageType }, clicks) {
    // A client with no store treats concurrent calls as separate submissions.
    if (pageType !== 'noStore') clicks.push(page.clickSubmit(page.tab.attempt));
  },
  loseResponses: ({ page }) => Object.assign(page.tab, { dropsResponses: true }),
  async openSecondTab(session) {
    const { context, submission, pageType } = session;
    if (pageType === 'noStore') return;
    const page = openPage(context, submission.user, pageType);
    session.otherPages.push(page);
    await submitFiles(context, submission, page);
  },
};

function submitFiles(context, submission, page, clicks = []) {
  const { files, autoConfirm, confirm } = submission;
  return recordAttempt(context, submission, page.tab, { files, autoConfirm, confirm }, async (attempt) => {
    page.prepareAttempt(attempt);
    clicks.push(page.clickSubmit(attempt));
    const outcomes = [];
    for (const click of clicks) outcomes.push(await click);
    return outcomes.find((outcome) => outcome?.type === 'paid') ?? outcomes.findLast(Boolean);
  });
}

async function submitWithInterruption(session) {
  const { context, submission, page } = session;
  const { sim, profile } = context;
  const { scheduler, random } = sim;
  const name = random.pickItem(profile.interruptions);
  const clicks = [];
  const trigger = Promise.withResolvers();
  if (name === 'doubleClick' || random.nextBoolean(0.2)) trigger.resolve();
  else page.tab.once(random.pickItem(profile.triggerRoutes), trigger.resolve);
  const ended = submitFiles(context, submission, page, clicks);
  const attempt = submission.attempts.at(-1);
  await Promise.race([ended, trigger.promise.then(() => scheduler.sleep(random.nextLogUniform(1, 120)))]);
  if (!attempt.outcome) {
    sim.incrementCounter(`during an attempt: ${name}`);
    sim.logTrace(`${submission.name}: ${name}`);
    await INTERRUPTIONS[name](session, clicks);
  }
  await ended;
  page.tab.dropsResponses = false;
}

async function runActions(session) {
  const { sim, profile } = session.context;
  await sim.scheduler.sleep(sim.random.nextLogUniform(10, 5 * SECOND));
  for (let count = sim.random.nextInt(0, 3); count > 0; count--) {
    const name = sim.random.pickItem(profile.actions);
    sim.incrementCounter(`between attempts: ${name}`);
    sim.logTrace(`${session.submission.name}: ${name}`);
    await ACTIONS[name](session);
  }
}

/** Retries the submission in `page` until it is paid for or the attempts are exhausted. Returns the open page. */
export async function runUpload(
  context,
  submission,
  pageType: string,
  page = openPage(context, submission.user, pageType),
) {
  const { random } = context.sim;
  const session = { context, submission, pageType, page, otherPages: [] };
  for (let count = random.nextInt(1, MAX_ATTEMPTS); count > 0; count--) {
    await submitWithInterruption(session);
    if (isPaid(submission)) break;
    await runActions(session);
    // Uppy reports a cancellation that came too late only after its attempt has ended.
    if (isPaid(submission)) break;
    submission.confirm = true;
  }
  // A tab that still shows an error offers Retry, whatever has happened in another.
  for (const stalePage of [session.page, ...session.otherPages]) {
    const { outcome, files } = stalePage.tab.attempt ?? {};
    const showsError = outcome && !['paid', 'already_paid', 'waiting', 'aborted', 'cancelled'].includes(outcome.type);
    if (isPaid(submission) && showsError) await submitFiles(context, Object.assign(submission, { files }), stalePage);
  }
  return session.page;
}
