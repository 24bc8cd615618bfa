// As much of the runtime's module as socket.mjs uses.
declare module "cloudflare:sockets" {
  interface Socket {
    readable: ReadableStream;
    writable: WritableStream;
    opened: Promise<unknown>;
    startTls(): Socket;
    close(): Promise<void>;
  }

  export function connect(
    address: { hostname: string; port: number },
    options: { secureTransport: "off" | "starttls" },
  ): Socket;
}
