// Preloaded for the wasm tests, which run under Node: the module imports this one of workerd's.
import { registerHooks } from "node:module";

const SOCKETS = "cloudflare:sockets";
const source = 'export function connect() { throw new Error("only workerd has these sockets"); }';

registerHooks({
  resolve: (specifier, context, next) =>
    specifier === SOCKETS ? { url: SOCKETS, shortCircuit: true } : next(specifier, context),
  load: (url, context, next) =>
    url === SOCKETS ? { format: "module", source, shortCircuit: true } : next(url, context),
});
