// The recordings: one folder for each release, named by its version.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const RELEASES = readdirSync(import.meta.dirname).filter((name) => /^\d+\./.test(name));

export const releasePath = (version, file = "") => join(import.meta.dirname, version, file);

export const recording = (version, file) =>
  JSON.parse(readFileSync(releasePath(version, file), "utf8"));

export const fixturePath = (file) => join(import.meta.dirname, "fixtures", file);
