import { once } from 'node:events';

/** What one user intends to pay for once. The model compares it with the table's history. */
export function createSubmission(context, user, files, { autoConfirm = false, confirm = true } = {}) {
  const name = `submission-${context.submissions.length}`;
  const submission = { name, user, files, autoConfirm, confirm, attempts: [], lastOrderId: undefined };
  context.submissions.push(submission);
  return submission;
}

/** Logs one click of the user's in `tab`: the files chosen, the prices shown, and the outcome that `run` returns. */
export async function recordAttempt({ sim }, submission, tab, selection, run: (attempt) => Promise<object>) {
  const attempt = { ...selection, submission, tab, shownPrices: new Map(), notices: [], startedAt: sim.scheduler.now };
  const label = `${submission.name} attempt ${submission.attempts.push(attempt)}`;
  const fileList = selection.files?.map(({ name, bytes }) => `${name}:${bytes.toString('hex', 0, 2)}`);
  sim.logTrace(`${label} starts: ${JSON.stringify({ ...selection, files: fileList })}`);
  tab.attempt = attempt;
  const closed = once(tab, 'close').then(() => ({ type: 'closed' }));
  attempt.outcome = await Promise.race([run(attempt), closed]);
  attempt.endedAt = sim.scheduler.now;
  sim.logTrace(`${label} ends: ${attempt.outcome.type} ${attempt.outcome.orderId ?? ''}`);
  return attempt.outcome;
}

/** True once any tab has reported that the submission is paid for. */
export const isPaid = ({ attempts }) =>
  attempts
    .flatMap(({ outcome, notices }) => [outcome, ...notices])
    .some((message) => ['paid', 'already_paid'].includes(message?.type));
