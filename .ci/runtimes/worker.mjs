// For workerd, whose `test` command calls this handler and then exits.
import { roundTrip } from './round-trip.mjs';

export default {
  async test(_controller, { BASE_URL }) {
    console.log(await roundTrip(BASE_URL));
  },
};
