import { MINUTE, SECOND } from '../../engine/scheduler.ts';
import { createBrowser } from '../browser/tab.ts';
import { createSubmission } from './attempts.ts';
import { runCheckout } from './checkout.ts';
import { createFile } from './files.ts';
import { topUp } from './operator.ts';
import { runUpload } from './uploads.ts';

function createUser(context, { browser = createBrowser(), staff = false }) {
  const accountId = `user-${context.users.length}`;
  const issueJwt = () => context.identityProvider.issueJwt({ sub: accountId, staff });
  const user = { accountId, browser, staff, issueJwt, otherUser: () => createUser(context, { browser }) };
  context.users.push(user);
  return user;
}

async function runSubmissions(context, user, directory: string) {
  const { sim, profile } = context;
  const { random } = sim;
  const pageType = random.pickItem(profile.pageTypes);
  const files = Array.from({ length: random.nextInt(1, 3) }, (_, index) =>
    createFile(sim, `${directory}-${index}.bin`),
  );
  await sim.scheduler.sleep(random.nextLogUniform(1, 3 * SECOND));
  const options = {
    autoConfirm: random.nextBoolean(profile.autoConfirmProbability),
    confirm: random.nextBoolean(profile.confirmProbability),
  };
  const submission = createSubmission(context, user, files, options);
  if (pageType === 'checkout') return runCheckout(context, submission);
  const page = await runUpload(context, submission, pageType);
  // After a success, the same file names are a new submission, which must get its own order.
  if (page.tab.attempt?.outcome.type !== 'paid' || random.nextBoolean(0.7)) return;
  await sim.scheduler.sleep(random.nextLogUniform(SECOND, MINUTE));
  const nextFiles = random.nextBoolean(0.5) ? files : files.map(({ name }) => createFile(sim, name));
  await runUpload(context, createSubmission(context, user, nextFiles, options), pageType, page);
}

/** One user's visit. The top-ups at the end pay for any `autoConfirm` order that was abandoned. */
export async function runUser(context) {
  const { sim, profile } = context;
  const { random, scheduler } = sim;
  const user = createUser(context, { staff: random.nextBoolean(profile.staffProbability) });
  await topUp(context, user, random.pickItem(profile.initialBalances));
  const concurrency = random.pickItem(profile.concurrency);
  await Promise.all(Array.from({ length: concurrency }, (_, index) => runSubmissions(context, user, `scan${index}`)));
  for (const amount of [random.nextInt(1, 6), random.nextInt(1, 6), random.pickItem([1, 200, 200])]) {
    await scheduler.sleep(random.nextLogUniform(100, MINUTE));
    await topUp(context, user, amount);
  }
}
