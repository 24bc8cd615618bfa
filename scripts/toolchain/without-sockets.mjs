// Preloaded for the wasm tests, which run under Node: the module uses these parts of workerd.
import { registerHooks } from "node:module";

const SOCKETS = "cloudflare:sockets";
const source = 'export function connect() { throw new Error("only workerd has these sockets"); }';

registerHooks({
  resolve: (specifier, context, next) =>
    specifier === SOCKETS ? { url: SOCKETS, shortCircuit: true } : next(specifier, context),
  load: (url, context, next) =>
    url === SOCKETS ? { format: "module", source, shortCircuit: true } : next(url, context),
});

// Like workerd's, it is done with a chunk once the write has ended.
class IdentityTransformStream extends TransformStream {
  constructor() {
    super({ transform: (bytes, output) => output.enqueue(bytes.slice()) });
  }
}
Object.assign(globalThis, { IdentityTransformStream });
