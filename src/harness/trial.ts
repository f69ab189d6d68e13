import { clientVariables } from './environment.js';
import { startReplay, type Exchange, type ReplayOptions } from './replay.js';
import { run, type Outcome, type Program, type RunOptions } from './run.js';

/** One run of a client, as both its process and the server saw it. */
export interface Trial extends Outcome {
  readonly exchanges: readonly Exchange[];
  readonly connections: number;
}

/** The replay to serve, the client's input, and its key if not the placeholder. */
export interface TrialOptions extends ReplayOptions, RunOptions {
  readonly key?: string;
}

/** Runs a client once against a replay server of its own. */
export async function runTrial(client: Program, options: TrialOptions): Promise<Trial> {
  const exchanges: Exchange[] = [];
  const server = await startReplay({ ...options, onExchange: (exchange) => exchanges.push(exchange) });
  try {
    const env = { ...client.env, ...clientVariables(server.url + (options.path ?? ''), options.key) };
    return { ...(await run({ ...client, env }, options)), exchanges, connections: server.connections() };
  } finally {
    await server.close();
  }
}
