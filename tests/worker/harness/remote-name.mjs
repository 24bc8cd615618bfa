// Loaded into the command with --import. It takes db.test for another machine, and finds it on loopback.
import dns from "node:dns";

const { lookup } = dns;
dns.lookup = (name, ...rest) => lookup(name === "db.test" ? "127.0.0.1" : name, ...rest);
