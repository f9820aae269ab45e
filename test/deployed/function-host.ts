/** A child process, so that the functions can run under another Node release. It serves invocations over IPC. */
import { FunctionLog } from '../../localstack/embedded/runner/function-log.ts';
import { LocalFunction } from '../../localstack/embedded/runner/local-function.ts';

const [logFile, optionsJson] = process.argv.slice(2);
const log = new FunctionLog(logFile);
const functions = new Map(
  JSON.parse(optionsJson).map((options) => [options.name, new LocalFunction({ ...options, log })]),
);

process.on('message', ({ id, name, event }) =>
  functions
    .get(name)
    .invoke(event)
    .then(
      (result) => process.send({ id, result }),
      (error) => process.send({ id, error }),
    ),
);
process.on('disconnect', () => process.exit());
