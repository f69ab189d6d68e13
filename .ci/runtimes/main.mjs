// For Node, Deno and Bun. The URL is an argument, since Deno is not allowed to read the environment.
import { endpoints } from './endpoints.mjs';
import { roundTrip } from './round-trip.mjs';

const [check, baseUrl] = process.argv.slice(2);
// Bun's file is a Blob of a special kind, which reads from the disk.
const file = globalThis.Bun?.file('package-lock.json');
console.log(await { endpoints, roundTrip }[check](baseUrl, file));
