import { ask } from "./ask.js";

const REDACT_ON_END = false;

/**
 * @typedef {object} Context
 * @property {string} cwd
 * @property {boolean} hasUI
 * @property {{notify: (message: string, level: string) => void}} ui
 * @property {{getSessionFile: () => string | undefined}} sessionManager
 */

/** @type {(context: Context) => (message: string) => void} */
const warning = (context) => (message) => (context.hasUI ? context.ui.notify(message, "warning") : console.error(message));

/** @type {(context: Context, name: string, event: object) => ReturnType<typeof ask>} */
const tell = (context, name, event) => ask({ hook_event_name: name, cwd: context.cwd, ...event }, warning(context));

/** @param {{on: (name: string, handler: (event: Record<string, unknown>, context: Context) => unknown) => void}} pi */
export default function (pi) {
  pi.on("input", ({ text }, context) => {
    const { reason } = tell(context, "prompt", { prompt: text });
    if (reason) warning(context)(reason);
    return { action: reason ? "handled" : "continue" };
  });
  pi.on("tool_call", ({ toolName, input }, context) => {
    const { reason } = tell(context, "before-tool", { tool_name: toolName, tool_input: input });
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("tool_result", ({ content, details, structuredContent }, context) => {
    return tell(context, "after-tool", { tool_response: { content, details, structuredContent } }).masked;
  });
  pi.on("session_shutdown", (_event, context) => {
    if (REDACT_ON_END) tell(context, "end", { transcript_path: context.sessionManager.getSessionFile() });
  });
}
