// For workerd, whose `test` command calls the handler that it is given by name, and then exits.
import { endpoints as callEndpoints } from './endpoints.mjs';
import { roundTrip as converse } from './round-trip.mjs';

const handler = (check) => ({ test: async (_controller, { BASE_URL }) => console.log(await check(BASE_URL)) });

export const endpoints = handler(callEndpoints);
export const roundTrip = handler(converse);
