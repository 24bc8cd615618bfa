// A Worker's variables, secrets and bindings. `worker::Env` cannot list them, nor tell whether one
// has changed without copying it into the module.

/** @typedef {Record<string, any>} Env */
/** @typedef {(env: Env) => string | undefined} Question */

/** Remembers what it was asked, and its answers. */
export class Bindings {
  #env;
  /** @type {[Question, string | undefined][]} */
  #answers = [];

  /** @param {Env} env */
  constructor(env) {
    this.#env = env;
  }

  /**
   * A variable that is a string.
   * @param {string} name
   */
  text(name) {
    return this.#ask((env) => (typeof env[name] === "string" ? env[name] : undefined));
  }

  /**
   * A variable that is a number, a boolean, a list or a table, as JSON.
   * @param {string} name
   */
  data(name) {
    return this.#ask((env) => (isData(env[name]) ? JSON.stringify(env[name]) : undefined));
  }

  /**
   * @param {string} name
   * @param {"user" | "password" | "database"} field
   */
  hyperdriveField(name, field) {
    return this.#ask((env) => {
      const value = typeof env[name]?.connect === "function" ? env[name][field] : undefined;
      // A service binding can connect too, and has a method of every name.
      return typeof value === "string" ? value : undefined;
    });
  }

  /** As JSON. */
  allNames() {
    return this.#ask((env) => JSON.stringify(Object.keys(env)));
  }

  /** @param {Env} env */
  wouldReadTheSameFrom(env) {
    return this.#answers.every(([question, answer]) => question(env) === answer);
  }

  /** @param {Question} question */
  #ask(question) {
    const answer = question(this.#env);
    this.#answers.push([question, answer]);
    return answer;
  }
}

/**
 * A binding is none: as JSON, a Hyperdrive would show its password.
 * @param {unknown} value
 */
function isData(value) {
  if (typeof value !== "object") return typeof value === "number" || typeof value === "boolean";
  return Array.isArray(value) || (!!value && Object.getPrototypeOf(value) === Object.prototype);
}
