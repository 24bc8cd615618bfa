// Real Chromium, which can reach nothing but loopback.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { findProgram, ROOT } from "../../../scripts/lib/paths.mjs";

const executablePath =
  process.env.CHROMIUM ||
  ["chromium", "chromium-browser", "google-chrome"].map((name) => findProgram(name)).find(Boolean);
const SCREENSHOTS = join(ROOT, "target", "screenshots");

export const NEEDS_BROWSER = {
  skip: !executablePath && !process.env.CI && "Chromium is neither on PATH nor in CHROMIUM",
};

export async function startBrowser(t) {
  const browser = await chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
  });
  t.after(() => browser.close());
  return browser;
}

/** `page` may also be a locator. */
export async function screenshot(page, name) {
  mkdirSync(SCREENSHOTS, { recursive: true });
  await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage: true });
}
