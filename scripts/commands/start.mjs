import { untilInterrupted } from "../lib/exit.mjs";
import { serve } from "../local/serve.mjs";

/** @param {string[]} args */
export default async function start(args) {
  await serve(args, "release");
  await untilInterrupted();
}
