// The breaks that were made on purpose. Each has the heading of its step in docs/upgrading.md, what
// changed, and the lines that the comparison gives for it.

/** @type {{step: string, change: string, breaks: string[]}[]} */
export const EXCEPTIONS = [];
