// A Worker's variables, secrets and bindings.

/** @typedef {Record<string, unknown>} Env */

/** Remembers what was read from it. */
export class Bindings {
  #env;
  /** @type {[string, unknown][]} */
  #read = [];

  /** @param {Env} env */
  constructor(env) {
    this.#env = env;
  }

  /** @param {string} name */
  get(name) {
    const value = this.#env[name];
    this.#read.push([name, value]);
    return value ?? undefined;
  }

  /** @param {Env} env */
  wouldReadTheSameFrom(env) {
    for (const [name, value] of this.#read) if (env[name] !== value) return false;
    return true;
  }
}
