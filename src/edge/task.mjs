// Polls a request's future whenever something that it waits for has happened.

/** @typedef {{bytes?: Uint8Array, failure?: {thrown: unknown}}} Outcome */

const NO_BYTES = new Uint8Array();

/** @type {Task} */
let running;

export class Task {
  /** @type {(() => boolean) | undefined} */
  #poll;
  /** @type {PromiseWithResolvers<void>} */
  #end = Promise.withResolvers();
  /** @type {ReturnType<typeof setTimeout>[]} */
  #timers = [];
  #rungMs = 0;
  #nextRingMs = Infinity;

  /** @param {() => boolean} poll Says whether the future has ended. */
  start(poll) {
    this.#poll = poll;
    this.wake();
    return this.#end.promise;
  }

  wake() {
    Promise.resolve().then(() => this.step());
  }

  step() {
    if (!this.#poll) return;
    running = this;
    try {
      if (!this.#poll()) return;
      this.#end.resolve();
    } catch (trap) {
      this.#end.reject(trap);
    }
    this.#poll = undefined;
    for (const timer of this.#timers) clearTimeout(timer);
  }

  /**
   * A timer is costly and a deadline is hardly ever reached, so a later deadline gets a timer only
   * once the earlier one has rung.
   * @param {number} dueMs
   */
  #hasReached(dueMs) {
    if (dueMs <= this.#rungMs) return true;
    if (dueMs < this.#nextRingMs) {
      this.#nextRingMs = dueMs;
      this.#timers.push(setTimeout(() => this.#ring(dueMs), Math.max(dueMs - Date.now(), 0)));
    }
    return false;
  }

  /** @param {number} dueMs */
  #ring(dueMs) {
    this.#rungMs = Math.max(this.#rungMs, dueMs);
    this.#nextRingMs = Infinity;
    this.step();
  }

  /** @param {number} dueMs */
  static hasReached(dueMs) {
    return running.#hasReached(dueMs);
  }

  /** @param {Promise<unknown>} promise */
  static watch(promise) {
    const task = running;
    /** @type {Outcome} */
    const outcome = { bytes: undefined, failure: undefined };
    promise.then(
      (value) => {
        outcome.bytes = value instanceof Uint8Array ? value : NO_BYTES;
        task.step();
      },
      (thrown) => {
        outcome.failure = { thrown };
        task.step();
      },
    );
    return outcome;
  }

  /** @param {Outcome} outcome */
  static bytesOf({ bytes, failure }) {
    if (failure) throw failure.thrown;
    return bytes;
  }
}
