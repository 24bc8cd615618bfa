// The entry module of a local run. It hands every request to one Durable Object, which runs the built
// Worker. Sockets outlive a request there, so the Worker keeps its connections between calls.

export const OBJECT_CLASS = "LocalServer";

/** The module's own Durable Object, as wrangler.toml binds it. */
export const CLOCK = { binding: "CLOCK", className: "Clock" };

export const LOCAL_ENTRY = `
  import Server from "./index.js";
  export { ${CLOCK.className} } from "./index.js";

  export class ${OBJECT_CLASS} {
    constructor(state, env) {
      this.fetch = (request) => new Server(state, env).fetch(request);
    }
  }

  let id;
  export default {
    fetch(request, _env, { exports: { ${OBJECT_CLASS}: objects } }) {
      id ??= objects.idFromName("only");
      return objects.get(id).fetch(request, { signal: request.signal });
    },
  };`;
