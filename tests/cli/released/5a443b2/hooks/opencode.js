// Installed by agentlogs. `agentlogs hook uninstall` removes it.
import { spawnSync } from "node:child_process";

const PROGRAM = "/usr/local/bin/agentlogs";
const AGENT = "opencode";

/**
 * Asks agentlogs about one event. If that fails, the agent goes on and the user is told.
 * The event goes through a pipe, because arguments are visible to other users.
 *
 * @param {Record<string, unknown>} event
 * @param {(message: string) => void} warn
 * @returns {{reason?: string, masked?: any}}
 */
function ask(event, warn) {
  try {
    const { stdout, error } = spawnSync(PROGRAM, ["hook", "run", "--agent", AGENT], {
      input: JSON.stringify(event),
      encoding: "utf8",
      timeout: 30_000,
      maxBuffer: 1 << 28,
    });
    if (error) throw error;
    const answer = JSON.parse(stdout);
    if (answer.systemMessage) warn(answer.systemMessage);
    return answer;
  } catch {
    warn("agentlogs did not answer, so nothing was masked");
    return {};
  }
}

const REDACT_ON_END = true;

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
