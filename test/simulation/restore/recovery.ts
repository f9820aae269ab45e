import { readLedgers } from '../actors/billing.ts';
import { recordFiles, uploadFile } from '../actors/uploads.ts';
import { buildHistory } from '../model/history.ts';
import { findViolations, type Invariant } from '../model/invariants.ts';
import { checkSegmentsHoldNoPrivateData } from '../model/journal.ts';
import { runSweep, runUntilIdle } from '../sweeps.ts';
import * as model from './model.ts';
import { listProblems, runRestore } from './operator.ts';

const INVARIANTS: Invariant[] = [
  [3, model.checkLedgersAddUp],
  [3, model.checkNothingIsPostedTwice],
  [6, checkSegmentsHoldNoPrivateData],
  [7, model.checkCoveredEntriesSurvive],
  [7, model.checkCoveredOutcomesSurvive],
  [7, model.checkCoveredDeletionsStay],
  [7, model.checkFilesComeBack],
];

/** An order that the restore has not brought back is created, uploaded and confirmed anew. */
async function repeatSubmission(sim, actorLog, owner, { args: [request], body: { id, files } }) {
  const { status, body } = await owner.callWithRetries('createOrder', request);
  if (status !== 201) return;
  if (!actorLog.orders.has(body.id)) {
    const original = actorLog.orders.get(id);
    const order = { ...original, id: body.id, files: new Map(), exchanges: [], downloads: [] };
    actorLog.orders.set(order.id, order);
    const contents = files.map((file) => original.files.get(file.id).bytes);
    for (const file of recordFiles(order, body.files, contents, 'inputs')) await uploadFile(sim, owner, order, file);
  }
  await owner.callWithRetries('confirmOrder', body.id);
}

/** Payment providers and customers' clients send their requests again, under the same idempotency keys. */
export function repeatRequests(sim, { actorLog, admin, customers }) {
  const isRepeatable = ({ route, status, isCrossAccount, body }) =>
    route === 'createOrder'
      ? status === 201 && !isCrossAccount && actorLog.orders.get(body.id)?.files.has(body.files[0]?.id)
      : route === 'addCredits' || route === 'refundOrder';
  const byKey = Map.groupBy(actorLog.exchanges.filter(isRepeatable), ({ args }) => args.at(-1).idempotencyKey);
  return Promise.all(
    byKey.values().map(async ([exchange]) => {
      await sim.scheduler.sleep(sim.random.nextInt(0, 10_000));
      if (exchange.route !== 'createOrder') return admin.callWithRetries(exchange.route, ...exchange.args);
      const owner = customers.find(({ accountId }) => accountId === exchange.accountId);
      return repeatSubmission(sim, actorLog, owner, exchange);
    }),
  );
}

function* checkAuditsPass(problems, { isSilentlyCorrupted }) {
  for (const problem of problems) if (!isSilentlyCorrupted(problem.key)) yield JSON.stringify(problem);
}

/** An order with a reported problem may improve, as the replica does. */
function* checkRepeatChangesNothing(writes, problems) {
  for (const { item, previousItem } of writes) {
    const { pk, sk } = item ?? previousItem;
    if (problems.some(({ orderId }) => pk.S === `ORDER#${orderId}`)) continue;
    if (!/^(STAGED#|RESTORE#|REPLICA$)/.test(pk.S)) yield `a repeated restore wrote ${pk.S} ${sk.S}`;
  }
}

async function auditDeployment(sim, actors) {
  const { admin } = actors;
  const accountIds = sim.dynamodb.listRows().flatMap(({ sk, id }) => (sk === 'ACCOUNT' ? id : []));
  const audits = await Promise.all(accountIds.map((id) => listProblems(admin, 'auditAccount', id)));
  return [...audits.flat(), ...(await listProblems(admin, 'verifyJournal'))];
}

/** Waits until the restored deployment is idle, and checks it. No fault may be injected any more. */
export async function checkRecovery(sim, actors, { isRegionLost, isHealthy }) {
  await runSweep(sim);
  await runUntilIdle(sim, actors);
  await readLedgers(actors);
  const history = model.splitHistory(buildHistory(sim, actors), { isHealthy });
  const invariants: Invariant[] = isRegionLost ? [...INVARIANTS, [7, model.checkAccountsArePrefixes]] : INVARIANTS;
  const violations = [
    ...findViolations(invariants, history),
    ...findViolations([[7, checkAuditsPass]], await auditDeployment(sim, actors), history),
  ];
  const writeCount = sim.dynamodb.history.length;
  await runRestore(sim, actors);
  violations.push(
    ...findViolations([[7, checkRepeatChangesNothing]], sim.dynamodb.history.slice(writeCount), history.problems),
  );
  const statuses = history.actorLog.orders.keys().map((id) => history.findRow({ pk: `ORDER#${id}`, sk: '#ORDER' }));
  return { violations, statuses: [...statuses].map((row) => row?.status ?? 'not restored') };
}
