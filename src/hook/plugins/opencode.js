import { ask } from "./ask.js";

const REDACT_ON_END = false;

/**
 * @typedef {{tui: {showToast: (toast: {body: {message: string, variant: string}}) => Promise<unknown>}}} Client
 * @param {{client: Client, directory: string}} context
 */
export const Agentlogs = async ({ client, directory: cwd }) => {
  /** @param {string} message */
  const warn = (message) => {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };
  return {
    /** @type {(input: unknown, output: {parts: {text?: string}[]}) => Promise<void>} */
    "chat.message": async (_input, { parts }) => {
      // opencode cannot stop a prompt, so it is sent masked.
      for (const part of parts.filter((part) => part.text)) {
        const { masked } = ask({ hook_event_name: "prompt", cwd, prompt: part.text }, warn);
        if (masked === undefined) continue;
        part.text = masked;
        warn("agentlogs masked a secret in your prompt. Unless a policy forbids it, #allow-secrets sends one as it is.");
      }
    },
    /** @type {(input: {tool: string}, output: {args: unknown}) => Promise<void>} */
    "tool.execute.before": async ({ tool }, { args }) => {
      const { reason } = ask({ hook_event_name: "before-tool", cwd, tool_name: tool, tool_input: args }, warn);
      if (reason) throw new Error(reason);
    },
    /** @type {(input: unknown, output: object) => Promise<void>} */
    "tool.execute.after": async (_input, output) => {
      Object.assign(output, ask({ hook_event_name: "after-tool", cwd, tool_response: output }, warn).masked);
    },
    dispose: async () => {
      if (REDACT_ON_END) ask({ hook_event_name: "end", cwd }, console.error);
    },
  };
};
