import { readFlags } from "../lib/failure.mjs";
import { buildWorker } from "../local/build.mjs";

/** @param {string[]} args */
export default async function build(args) {
  await buildWorker(readFlags(args, ["dev"]).includes("dev") ? "dev" : "release");
}
