// For Deno and Bun. The URL is an argument, since Deno is not allowed to read the environment.
import { roundTrip } from './round-trip.mjs';

console.log(await roundTrip(process.argv[2]));
