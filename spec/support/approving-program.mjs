// Approves the tool named on its command line and puts off the others. Keeps its conversation in state.json.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { last } from 'rxjs';
import { accumulate, converse, createTransport } from '../../src/node.js';

const resume = existsSync('state.json') ? JSON.parse(readFileSync('state.json', 'utf8')) : undefined;
const transport = createTransport({ apiKey: process.env.ANTHROPIC_API_KEY, baseUrl: process.env.ANTHROPIC_BASE_URL });
const request = { model: 'claude-test', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] };
const approve = ({ name }) => name === process.argv[2] || 'later';
const tools = ['a', 'b'].map((name) => ({
  name,
  run: (_, { id }) => {
    console.log(`ran ${name}`);
    return id;
  },
}));

converse(transport, request, { tools, approve, resume })
  .pipe(accumulate(resume), last())
  .subscribe((state) => {
    writeFileSync('state.json', JSON.stringify(state));
    console.log(state.reason);
  });
