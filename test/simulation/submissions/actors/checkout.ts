import { SECOND } from '../../engine/scheduler.ts';
import { isPaid, recordAttempt } from './attempts.ts';
import { pickFile } from './files.ts';
import { raisePrices, topUp, waiveOrder } from './operator.ts';
import { downloadOrder, editOrder, openClient } from './order-page.ts';
import { displayOrder, toErrorOutcome, toOrderOutcome } from './pages.ts';

const MAX_ATTEMPTS = 4;

/** The owner reads the order, takes some time, and confirms what was displayed. */
function confirmDisplayedOrder(context, submission, orderId: string, token?: string) {
  const { scheduler, random } = context.sim;
  const { tab, client } = openClient(context, submission.user, token);

  async function confirmOrder(attempt) {
    const order = await client.getOrder(orderId);
    displayOrder(attempt, order);
    attempt.shownFileIds = order.files.map(({ id }) => id);
    await scheduler.sleep(random.nextLogUniform(10, 2 * SECOND));
    return toOrderOutcome(await client.confirm(orderId, { expectedVersion: order.version, timeoutMs: 5 * SECOND }));
  }

  return recordAttempt(context, submission, tab, {}, (attempt) => confirmOrder(attempt).catch(toErrorOutcome));
}

async function openDraft(context, submission) {
  const { tab, client } = openClient(context, submission.user);
  const draft = { client };

  async function createDraft() {
    const createOrder = (autoConfirm: boolean) => client.createOrder({ draft: true, files: [], autoConfirm });
    // The server rejects `autoConfirm` here, because it cannot know which file is the last.
    const retryWithoutAutoConfirm = (error) =>
      error.field === 'autoConfirm' ? createOrder(false) : Promise.reject(error);
    draft.orderId = (await createOrder(submission.autoConfirm).catch(retryWithoutAutoConfirm)).id;
    draft.token = await client.createOrderToken(draft.orderId, { allowEdits: true });
    const guest = openClient(context, submission.user, draft.token.token).client;
    for (const file of submission.files) {
      await guest.addFiles(draft.orderId, { files: [pickFile(file)] });
      await context.sim.scheduler.sleep(SECOND);
    }
    return { type: 'edited' };
  }

  await recordAttempt(context, submission, tab, { files: submission.files }, () => createDraft().catch(toErrorOutcome));
  return draft;
}

/** A hosted upload page: a guest fills a draft through an order token, and edits it while the owner confirms. */
export async function runCheckout(context, submission) {
  const { scheduler, random } = context.sim;
  const { client, orderId, token: { id: tokenId, token } = {} } = await openDraft(context, submission);
  if (!token) return;
  const pickCredential = () => (random.nextBoolean(0.5) ? token : undefined);
  const concurrentActions = [
    ...Array(3).fill(() => editOrder(context, submission, orderId, pickCredential())),
    () => downloadOrder(context, submission, orderId, pickCredential()),
    () => waiveOrder(context, orderId),
    () => raisePrices(context),
    () => topUp(context, submission.user),
  ];
  const runAction = () => scheduler.sleep(random.nextLogUniform(10, SECOND)).then(random.pickItem(concurrentActions));
  for (let count = 0; count < MAX_ATTEMPTS && !isPaid(submission); count++) {
    await Promise.all([runAction(), runAction()]);
    await Promise.all([confirmDisplayedOrder(context, submission, orderId, pickCredential()), runAction()]);
  }
  await client.revokeOrderToken(orderId, tokenId).catch(toErrorOutcome);
  await scheduler.sleep(random.nextLogUniform(5 * SECOND, 60 * SECOND));
  await downloadOrder(context, submission, orderId, token);
}
