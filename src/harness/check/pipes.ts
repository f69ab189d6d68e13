import type { Program } from '../run.js';
import { findProgram } from '../toolchain.js';

const COPY = 'command -p cat';

/** Who reads a client's stdout: one who takes it all at once, one who starts late, or one who leaves after a line. */
export type Reader = 'prompt' | 'slow' | 'leaving';

/**
 * Wraps a program so that its three streams are pipes, as in a shell. Node would give it sockets, which cannot be
 * opened as /dev/stdin and hold more than a pipe does. Throws if the program does not exist.
 */
export function throughPipes(program: Program, reader: Reader = 'prompt'): Program {
  if (process.platform === 'win32') return program;
  const [name = ''] = program.command;
  if (!findProgram(name, program.cwd)) throw new Error(`cannot run ${name}: it is not a program`);
  const delay = reader === 'slow' ? 'command -p sleep 2;' : '';
  const read = reader === 'leaving' ? 'command -p head -n 1' : COPY;
  // Descriptors: 3 is our stdout, 4 carries the exit code, 5 is the pipe to the reader, and 6 is our stdin.
  const client = `${COPY} <&6 | { "$@" 3>&- 4>&- 5>&- 6<&-; echo $? >&4; }`;
  const withStderr = `{ ${client}; } 2>&1 >&5 | ${COPY} >&2 5>&-`;
  const withStdout = `{ ${withStderr}; } 5>&1 | { ${delay} ${read}; } >&3`;
  // A child of the client may keep the pipes open, so the wrapper waits only for the exit code and the late reader.
  const script = `exec 3>&1 6<&0; { ${withStdout} & } 4>&1 | { ${delay} read -r code; exit "$code"; }`;
  return { ...program, command: ['/bin/sh', '-c', script, 'sh', ...program.command] };
}
