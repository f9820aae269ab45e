import { mapConcurrently } from '../lib/concurrency.ts';
import type { ReplicationQueueRow } from '../model/task-types.ts';
import { markFailed } from '../replication/status-updates.ts';
import type { Services } from '../services.ts';
import { parseTaskMessage, selectCurrentTask } from '../tasks/task.ts';

const MAX_BATCHES = 50;

/** A dead-lettered copy becomes FAILED. Any other task is still due, and is requeued by the sweep. */
export async function drainDeadLetters(services: Services): Promise<void> {
  const { queues, table } = services;
  const cause = { type: 'DeadLettered', message: "The copy's message exceeded the queue's maxReceiveCount." };
  for (let batch = 0; batch < MAX_BATCHES; batch++) {
    const messages = await queues.receive('replicationDeadLetters');
    if (messages.length === 0) return;
    await mapConcurrently(messages, async ({ body, receiptHandle }) => {
      const message = parseTaskMessage(body);
      const task = message && selectCurrentTask(message, await table.get<ReplicationQueueRow>(message));
      if (task && 'copyStatus' in task) await markFailed(services, task, cause);
      await queues.delete('replicationDeadLetters', receiptHandle);
    });
  }
}
