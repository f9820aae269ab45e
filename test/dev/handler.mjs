import { threadId } from 'node:worker_threads';

const { promise: released, resolve: release } = Promise.withResolvers();

const actions = {
  describe: (_event, context) => ({
    threadId,
    env: { ...process.env },
    remainingMs: context.getRemainingTimeInMillis(),
  }),
  hold: () => released,
  release: () => release('released'),
  throw: () => Promise.reject(new RangeError('out of range')),
  exit: () => process.exit(3),
  spin: () => {
    for (;;);
  },
  respond: ({ bytes }) => 'x'.repeat(bytes),
  print: ({ lines }) => {
    for (const line of lines) console.error(line);
  },
};

export const handler = async (event, context) => actions[event.action](event, context);
