import { queues } from '../../../contract/topology.ts';
import { Broker } from '../../../localstack/embedded/emulators/sqs/broker.ts';
import {
  changeVisibility,
  deleteMessage,
  receiveMessage,
  runBatch,
  sendMessage,
} from '../../../localstack/embedded/emulators/sqs/messages.ts';
import type { Scheduler } from '../engine/scheduler.ts';
import { createJsonResponse } from './responses.ts';

const OPERATIONS = {
  SendMessageBatch: (_, queue, input) => runBatch(queue, input, sendMessage),
  ReceiveMessage: (broker, queue, input) => receiveMessage(broker, queue, input, { writable: true }),
  ChangeMessageVisibility: (broker, queue, input) => changeVisibility(queue, input, broker.now()),
  DeleteMessage: (_, queue, input) => deleteMessage(queue, input),
  GetQueueAttributes: (_, queue) => ({
    Attributes: {
      ApproximateNumberOfMessages: String(queue.getMessageCounts().visible),
      ApproximateNumberOfMessagesNotVisible: String(queue.getMessageCounts().inFlight),
    },
  }),
};

/** The emulator's queues. `onVisibleAt` reports when each message next becomes visible, so no consumer polls. */
export class Sqs {
  readonly broker: Broker;
  onVisibleAt: (queue: string, at: number) => void = () => {};

  constructor(scheduler: Scheduler) {
    const set = (_key: string, saved) => saved?.visibleAt && this.onVisibleAt(saved.queue, saved.visibleAt);
    this.broker = new Broker({ set }, () => scheduler.now);
    for (const [name, { maxReceiveCount }] of Object.entries(queues)) {
      const deadLetterTargetArn = `${name}-dead-letters`;
      this.broker.create({ name: deadLetterTargetArn, attributes: {} });
      this.broker.create({
        name,
        attributes: { RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount }) },
      });
    }
  }

  countMessages(name: string) {
    const { visible, inFlight, delayed } = this.broker.getQueue(name).getMessageCounts();
    return visible + inFlight + delayed;
  }

  async handleCall({ operation, input }) {
    return createJsonResponse(await OPERATIONS[operation](this.broker, this.broker.getQueue(input.QueueUrl), input));
  }
}
