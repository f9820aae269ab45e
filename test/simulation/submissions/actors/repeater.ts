import { routes } from '../../../../contract/routes.ts';
import { MINUTE } from '../../engine/scheduler.ts';

/** A confirm that found files missing, or a claim that found no job, did nothing, and may do something next time. */
function isFinalResponse({ route, status, output }) {
  if (!routes[route].idempotencyKey || status >= 300) return false;
  if (route === 'confirmOrder') return output.status !== 'WAITING';
  return route !== 'claimNextJob' || output.job !== undefined;
}

/** Sends a successful mutating request again, byte for byte, up to ten minutes later. */
export function scheduleRepeat(context, original) {
  const { scheduler, random } = context.sim;
  if (original.repeatOf || !isFinalResponse(original) || !random.nextBoolean(context.profile.repeatProbability)) return;
  const { method, url, headers, body } = original;
  const request = context.http.createRequest({ method, url, headers, body, sender: 'repeater', repeatOf: original });
  const repeat = Promise.withResolvers();
  context.pendingRepeats.push(repeat.promise);
  scheduler.spawn(random.nextLogUniform(500, 10 * MINUTE), () =>
    context.http.callGateway(request).then(repeat.resolve),
  );
}
