#!/usr/bin/env node
import { runProgram } from './program.ts';

// A consumer such as `head` may close the pipe early. The command still completes and keeps its exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

void runProgram(process.argv.slice(2)).then((exitCode) => {
  process.exitCode ||= exitCode;
});
