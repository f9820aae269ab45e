import { randomInt } from 'node:crypto';
import { expect } from 'vitest';
import { type WorkerTest, waitUntil } from './fixture.ts';

const JOB_COUNT = 10;
const KILL_COUNT = 6;
/** More than the requests of one job, so that a kill can fall on any of them. */
const MAX_REQUESTS_BETWEEN_KILLS = 8;

/** The shell's process id marks which run produced the result and the result file. */
const SCRIPT = `
  [ -e "$TOLLGATE_INPUT_DIRECTORY/invalid" ] && exit 65
  printf %s $$ > "$TOLLGATE_OUTPUT_DIRECTORY/run-$$"
  echo "{\\"result\\": \\"$$\\", \\"units\\": 2}" > "$TOLLGATE_RESULT_FILE"`;

export function defineCrashTests(test: WorkerTest) {
  test(
    'every job ends once',
    async (fixture) => {
      const { admin, proxy } = fixture;
      const orders = [];
      for (let index = 0; index < JOB_COUNT; index++) {
        orders.push(await fixture.submitOrder([[index % 4 === 0 ? 'invalid' : 'valid', String(index)]]));
      }
      const startWorker = () =>
        fixture.startCli(['--concurrency', '2', '--lease-seconds', '2', '--', 'sh', '-c', SCRIPT]);
      const workers = [startWorker(), startWorker()];
      const killedAt = [];
      let remainingRequests = randomInt(MAX_REQUESTS_BETWEEN_KILLS);
      proxy.rules.push(({ name, path }) => {
        const isOfJob = path.includes('/orders/');
        if (killedAt.length === KILL_COUNT || !isOfJob || remainingRequests-- > 0) return;
        remainingRequests = randomInt(MAX_REQUESTS_BETWEEN_KILLS);
        // The first kill takes both workers, so that it is certain to interrupt a job.
        for (const index of killedAt.push(name) === 1 ? [0, 1] : [randomInt(workers.length)]) {
          workers[index].kill('SIGKILL');
          workers[index] = startWorker();
        }
      });

      const endedOrders = [];
      for (const { id } of orders) endedOrders.push(await fixture.waitForOrder(id));
      const ledger = await Array.fromAsync(admin.paginate('listLedger', 'demo', { limit: 200 }));
      for (const { id, files, status, result } of endedOrders) {
        const amounts = ledger.filter(({ orderId }) => orderId === id).map(({ amount }) => amount);
        expect({ status, amounts, results: await fixture.readResults(id) }, `killed at ${killedAt}`).toEqual(
          files[0].name === 'valid'
            ? { status: 'COMPLETED', amounts: [3, -6], results: { [`run-${result}`]: result } }
            : { status: 'FAILED', amounts: [6, -6], results: {} },
        );
      }
      expect(killedAt).toHaveLength(KILL_COUNT);
      for (const worker of workers) worker.kill('SIGTERM');
      await waitUntil(() => fixture.listTemporaryFiles().length === 0);
    },
    { maxAttempts: 50 },
  );
}
