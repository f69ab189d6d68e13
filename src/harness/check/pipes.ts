import type { Program } from '../run.js';
import { findProgram } from '../toolchain.js';

const COPY = 'command -p cat';
const READERS = { prompt: COPY, slow: `{ command -p sleep 2; ${COPY}; }`, leaving: 'command -p head -n 1' };

/** What reads a client's stdout: all of it at once, all of it after a wait, or its first line alone. */
export type Reader = keyof typeof READERS;

/**
 * The same program with pipes for its three streams, as a shell gives it. Node gives it sockets, which cannot be
 * opened as /dev/stdin and hold more than a pipe does. Throws if the program does not exist.
 */
export function throughPipes(program: Program, reader: Reader = 'prompt'): Program {
  if (process.platform === 'win32') return program;
  const [name = ''] = program.command;
  if (!findProgram(name, program.cwd)) throw new Error(`cannot run ${name}: it is not a program`);
  // 3 is our stdout and 5 the pipe to the reader. The exit code leaves by 4, since sh may have no pipefail.
  const withStdin = `{ ${COPY} | "$@" 3>&- 4>&- 5>&-; echo $? >&4; }`;
  const withStderr = `{ ${withStdin} 2>&1 >&5 | ${COPY} >&2 5>&-; }`;
  const script = `exec 3>&1; exit $({ ${withStderr} 5>&1 | ${READERS[reader]} >&3; } 4>&1)`;
  return { ...program, command: ['/bin/sh', '-c', script, 'sh', ...program.command] };
}
