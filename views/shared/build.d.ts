// What scripts/local/views.mjs provides.
declare const SERVER_NAME: string;
declare const TOOL_PREFIX: string;
declare module "*.css";
