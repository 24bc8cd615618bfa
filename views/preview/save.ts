// What a host does with `ui/download-file`: it hands the files to the browser.
import type {
  McpUiDownloadFileRequest,
  McpUiDownloadFileResult,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import { html } from "../shared/dom.ts";

/** The browser reads a file some time after the click, so its address must last a while. */
const KEPT_MS = 60_000;

export async function save({
  contents,
}: McpUiDownloadFileRequest["params"]): Promise<McpUiDownloadFileResult> {
  const files = contents.flatMap((content) =>
    content.type === "resource" ? content.resource : [],
  );
  // The preview fetches nothing, so it refuses a link.
  if (files.length < contents.length) return { isError: true };
  for (const file of files) {
    const bytes =
      "text" in file ? file.text : Uint8Array.from(atob(file.blob), (byte) => byte.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: file.mimeType }));
    html("a", { href, download: decodeURIComponent(file.uri.split("/").at(-1) ?? "") }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  }
  return {};
}
