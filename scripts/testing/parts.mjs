import { Failure } from "../lib/failure.mjs";

/** The parts of one test run. A part that fails does not stop the others. */
export class Parts {
  /** @type {{name: string, passed: boolean, seconds: number}[]} */
  #outcomes = [];

  /**
   * Returns whether the part passed.
   * @param {string} name
   * @param {() => Promise<void>} work
   */
  async run(name, work) {
    console.error(`==> Tests: ${name}`);
    const started = Date.now();
    let passed = true;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (error.message) console.error(error.message);
      passed = false;
    }
    this.#outcomes.push({ name, passed, seconds: Math.round((Date.now() - started) / 1000) });
    return passed;
  }

  allPassed() {
    return this.#outcomes.every(({ passed }) => passed);
  }

  summary() {
    return this.#outcomes.map(
      ({ name, passed, seconds }) => `${passed ? "ok    " : "FAILED"} ${name} (${seconds} s)`,
    );
  }
}
