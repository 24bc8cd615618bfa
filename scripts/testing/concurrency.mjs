import { availableParallelism } from "node:os";

/**
 * How many native tests, or files of Worker tests, run at once. Many spend their time waiting for
 * a lock or a timeout, so it is more than the cores. The cap keeps them within the servers'
 * connections.
 */
export const TESTS_AT_ONCE = Math.min(2 * availableParallelism(), 12);
