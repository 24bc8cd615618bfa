import { untilInterrupted } from "../lib/exit.mjs";
import { lastProfile } from "../local/build.mjs";
import { serve } from "../local/serve.mjs";

/** @param {string[]} args */
export default async function start(args) {
  const profile = lastProfile();
  if (profile === "dev")
    console.error(
      "This build is not optimised. After `npm run build`, `npm start` uses one that is.",
    );
  await serve(args, profile);
  await untilInterrupted();
}
