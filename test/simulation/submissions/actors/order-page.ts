import { Tab } from '../browser/tab.ts';
import { recordAttempt } from './attempts.ts';
import { createFile, pickFile } from './files.ts';
import { createClientOptions, toErrorOutcome } from './pages.ts';

export function openClient(context, user, key: string = user.issueJwt()) {
  const tab = new Tab(context, user.accountId, user.browser);
  return { tab, client: new tab.sdk.Tollgate(createClientOptions(key)) };
}

/** Adds, replaces or removes a file from another tab, as the order's owner or with an order token. */
export async function editOrder(context, submission, orderId: string, token?: string) {
  const { random } = context.sim;
  const { tab, client } = openClient(context, submission.user, token);
  const operation = random.pickItem(['add', 'add', 'replace', 'remove']);
  const addedFiles =
    operation === 'remove' ? [] : [createFile(context.sim, `extra-${random.nextNonce().slice(0, 6)}.bin`)];

  async function sendEdit() {
    const { files } = await client.getOrder(orderId);
    const remove = operation === 'add' || files.length === 0 ? [] : [random.pickItem(files).id];
    await client.addFiles(orderId, { files: addedFiles.map(pickFile), remove });
    return { type: 'edited', orderId };
  }

  await recordAttempt(context, submission, tab, { editedOrderId: orderId }, () => sendEdit().catch(toErrorOutcome));
}

export function downloadOrder(context, { user }, orderId: string, token?: string) {
  return openClient(context, user, token).client.listDownloads(orderId).catch(toErrorOutcome);
}
