// As much of the runtime as the modules here use.
declare class IdentityTransformStream extends TransformStream<Uint8Array, Uint8Array> {}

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
