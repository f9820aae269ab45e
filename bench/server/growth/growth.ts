import { routes } from '../../../contract/routes.ts';
import type { BenchmarkContext } from '../../lib/context.ts';
import { waitUntilIdle } from '../../lib/processes.ts';
import type { CountedRow, Row } from '../../lib/rows.ts';
import { formatNumber } from '../../lib/tables.ts';
import { runEveryCommand } from './commands.ts';
import { callEveryRoute } from './routes.ts';
import { type MeasureStep, type SeededStack, startSeededStack } from './seeded-stack.ts';

const BASE_SIZE = 9;
const GROWTH_FACTOR = 10;
const ROUTE_ROUNDS = 3;
/** The tolerance for a constant-work step, since most take only a few milliseconds. */
const MAX_NOISE_RATIO = 3;
const CONSTANT_WORK_STEPS = new Set([
  ...['health', 'getCaller', 'listKinds', 'putAccount', 'getAccount', 'addCredits', 'createKey', 'revokeKey'],
  ...['createOrderToken', 'completeUpload', 'cancelOrder', 'deleteOrder', 'getDownload', 'claimNextJob', 'heartbeat'],
  ...['failOrder', 'getReplicationHealth', 'createWebhook', 'listWebhooks', 'deleteWebhook', 'rotateWebhookSecret'],
  ...['replayDelivery', 'listOrderTokens', 'revokeOrderToken', 'updateWebhook', 'applyRetention'],
  ...['accounts show', 'accounts set', 'credits add', 'keys create', 'keys revoke', 'orders token', 'orders cancel'],
  ...['orders delete', 'webhooks add', 'webhooks list', 'webhooks rotate', 'webhooks remove', 'webhooks replay'],
  ...['replication status', 'doctor'],
]);
/** These follow a step that leaves copies or purges running. */
const AFTER_BACKGROUND_WORK = /^(deleteOrder|completeUpload|completeOrder|claimNextJob|tollgate orders (delete|fail))$/;
const NOTES =
  `One local stack holds ${BASE_SIZE} each of accounts, keys, orders, ledger entries and deliveries, with ${BASE_SIZE} files ` +
  `in the measured order, and another ten times as many. A route's result is the best of ${ROUTE_ROUNDS} calls. A ` +
  'command runs once, and its time includes starting Node. Each ratio is followed by the milliseconds at the base ' +
  'size. `dev` is measured under the local stack, above. `repairReplication` makes four calls for each file, so it ' +
  'grows in step with them.';

interface Step {
  name: string;
  baseMs: number;
  largeMs: number;
}

const getRatio = ({ baseMs, largeMs }: Step): number => largeMs / baseMs;
const isCommand = ({ name }: Step): boolean => name.startsWith('tollgate ');
const hasConstantWork = ({ name }: Step): boolean => CONSTANT_WORK_STEPS.has(name.replace('tollgate ', ''));

function createTimer({ stack }: SeededStack): { measureStep: MeasureStep; bestMs: Map<string, number> } {
  const bestMs = new Map<string, number>();
  const measureStep: MeasureStep = async (name, step) => {
    if (AFTER_BACKGROUND_WORK.test(name)) await waitUntilIdle([stack.pid]);
    const started = performance.now();
    const result = await step();
    bestMs.set(name, Math.min(performance.now() - started, bestMs.get(name) ?? Infinity));
    return result;
  };
  return { measureStep, bestMs };
}

function buildGroupRow(workload: string, steps: Step[], maxRatio: number): CountedRow {
  const isOver = (step: Step): boolean => !(getRatio(step) < maxRatio);
  const formatStep = (step: Step): string => {
    const text = `\`${step.name.replace('tollgate ', '')}\` ${getRatio(step).toFixed(1)}x (from ${formatNumber(step.baseMs)} ms)`;
    return isOver(step) ? `**${text}**` : text;
  };
  const ranked = steps.toSorted((a, b) => getRatio(b) - getRatio(a)).map(formatStep);
  return {
    workload,
    value: ranked.join(', '),
    summary: ranked[0],
    target: `each under ${maxRatio}x`,
    met: !steps.some(isOver),
    notes: NOTES,
  };
}

export async function measureGrowth(context: BenchmarkContext): Promise<Row[]> {
  const seededStacks = await Promise.all(
    [BASE_SIZE, BASE_SIZE * GROWTH_FACTOR].map((size) => startSeededStack(context, size)),
  );
  const measured = seededStacks.map((seeded) => ({ seeded, ...createTimer(seeded) }));
  for (const { seeded, measureStep } of measured) await runEveryCommand(seeded, measureStep, context.directory);
  for (let round = 0; round < ROUTE_ROUNDS; round++) {
    for (const { seeded, measureStep } of measured)
      await callEveryRoute(seeded, measureStep).then(() => waitUntilIdle([seeded.stack.pid]));
  }
  const [base, large] = measured.map(({ bestMs }) => bestMs) as [Map<string, number>, Map<string, number>];
  const unmeasured = Object.keys(routes).filter((name) => !base.has(name));
  if (unmeasured.length > 0) throw new Error(`These routes were not called: ${unmeasured.join(', ')}.`);
  const steps = [...base].map(([name, baseMs]): Step => ({ name, baseMs, largeMs: large.get(name) ?? Number.NaN }));
  const buildRows = (description: string, subset: Step[]): Row[] => [
    buildGroupRow(
      `${description} with linear work`,
      subset.filter((step) => !hasConstantWork(step)),
      GROWTH_FACTOR,
    ),
    buildGroupRow(`${description} with constant work`, subset.filter(hasConstantWork), MAX_NOISE_RATIO),
  ];
  return [
    ...buildRows(
      'Routes',
      steps.filter((step) => !isCommand(step)),
    ),
    ...buildRows('Commands', steps.filter(isCommand)),
  ];
}
