// Saving a file. A view's sandbox allows no download, so the host makes it.
import { button, html } from "./dom.ts";
import { host } from "./view.ts";

export interface TextFile {
  /** What the file holds, in any words. It becomes the file's name. */
  title: string;
  extension: string;
  mimeType: string;
  text: string;
}

const LONGEST_NAME = 80;

export function canDownload(): boolean {
  return host.capabilities.downloadFile !== undefined;
}

/** Gives whether the file was saved. The host or the person may decline. */
export async function download({ title, extension, mimeType, text }: TextFile): Promise<boolean> {
  const words = title.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["view"];
  const name = [...words.join("-")].slice(0, LONGEST_NAME).join("");
  const resource = { uri: `file:///${name}.${extension}`, mimeType, text };
  return host.downloadFile({ contents: [{ type: "resource", resource }] }).then(
    ({ isError }) => !isError,
    () => false,
  );
}

/**
 * Makes a button that saves what `file` gives, and says so if that fails. A double click saves one
 * file. There is no button if the host offers no downloads.
 */
export function downloadButton(
  label: string,
  file: () => TextFile | Promise<TextFile>,
): HTMLElement | undefined {
  if (!canDownload()) return undefined;
  const failure = html("span", { class: "muted", role: "status" });
  const control = button(label, () => {});
  let isSaving = false;
  control.addEventListener("click", async ({ detail: clicks }) => {
    if (isSaving || clicks > 1) return;
    isSaving = true;
    failure.textContent = "";
    const isSaved = await Promise.resolve()
      .then(file)
      .then(download, () => false);
    if (!isSaved) failure.textContent = "Not saved. ";
    isSaving = false;
  });
  return html("span", { class: "download" }, failure, control);
}
