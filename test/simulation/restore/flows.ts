import { addCredits } from '../actors/billing.ts';
import { runOrderPlan } from '../actors/customer.ts';
import { HOUR, MINUTE, SECOND } from '../engine/scheduler.ts';
import { type Flow, SMALL_FILE } from '../flow.ts';
import { restoreTable } from '../storage/table-restore.ts';
import { loseRegion, readJournalLag } from './disaster.ts';
import { runRestore } from './operator.ts';
import { checkRecovery, repeatRequests } from './recovery.ts';

/** Leaves completed orders, a deleted one, an expiring grant and a revoked key. */
async function changeEverything({ sim, actors, owner }) {
  const { admin, actorLog } = actors;
  // The first backfill would cover a change that its own transaction omits.
  await sim.scheduler.sleep(5 * SECOND);
  await addCredits(sim, admin, owner.accountId, 7, { lifetimeMs: 2 * HOUR });
  const { body: key } = await admin.callWithRetries('createKey', { role: 'worker' });
  const plan = { kind: 'default', files: [SMALL_FILE], race: ['confirm'] };
  await runOrderPlan(sim, actorLog, { owner, admin }, plan);
  await runOrderPlan(sim, actorLog, { owner, admin }, { ...plan, after: ['waitForJob', 'delete'] });
  await admin.callWithRetries('revokeKey', key.id);
  await sim.scheduler.sleep(6 * SECOND);
  await readJournalLag(actors);
}

async function loseRegionAndRestore(context) {
  const { sim, actors } = context;
  await changeEverything(context);
  await loseRegion(sim, actors, MINUTE);
  await runRestore(sim, actors);
  await repeatRequests(sim, actors);
}

const REGION_LOSS = {
  job: { claims: true, results: [SMALL_FILE] },
  steps: loseRegionAndRestore,
  expectedStatus: 'COMPLETED,COMPLETED,COMPLETED',
};

export const RESTORE_FLOWS: Record<string, Flow> = {
  'lose the region, and restore': {
    ...REGION_LOSS,
    crashTargets: ['startRestore', 'continueRestore'],
    check: (sim, actors) => checkRecovery(sim, actors, { isRegionLost: true, isHealthy: true }),
  },
  'write the journal': {
    crashTargets: ['replicate'],
    crashTargetPattern: /JOURNAL|journal/,
    async steps({ sim, actors }) {
      await sim.scheduler.sleep(20 * MINUTE);
      await readJournalLag(actors);
      await loseRegion(sim, actors, MINUTE);
      await runRestore(sim, actors);
    },
    check: (sim, actors) => checkRecovery(sim, actors, { isRegionLost: true, isHealthy: true }),
    expectedStatus: 'COMPLETED',
  },
  'bring a table from a backup up to date': {
    ...REGION_LOSS,
    crashTargets: ['continueRestore'],
    backupBefore: 'createKey',
    async steps(context) {
      const { sim, actors, getBackup } = context;
      await changeEverything(context);
      restoreTable(sim, getBackup());
      await sim.scheduler.sleep(SECOND);
      await addCredits(sim, actors.admin, context.owner.accountId, 3);
      await sim.scheduler.sleep(MINUTE);
      await runRestore(sim, actors);
      await repeatRequests(sim, actors);
    },
    check: (sim, actors) => checkRecovery(sim, actors, { isRegionLost: false, isHealthy: true }),
  },
};
