// Installed by agentlogs. `agentlogs hook uninstall` removes it.
import { spawnSync } from "node:child_process";

const PROGRAM = "/usr/local/bin/agentlogs";
const AGENT = "pi";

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

/** @typedef {{exec: (command: string, cwd: string, options: {onData: (data: Buffer) => void}) => Promise<unknown>}} Shell */

/**
 * pi's own shell, with its output held until the command ends and then masked. A secret may span two pieces of it.
 *
 * @type {(shell: Shell, context: Context) => Shell}
 */
const masking = (shell, context) => ({
  async exec(command, cwd, options) {
    /** @type {Buffer[]} */
    const pieces = [];
    try {
      return await shell.exec(command, cwd, { ...options, onData: (piece) => pieces.push(piece) });
    } finally {
      const output = Buffer.concat(pieces).toString();
      options.onData(Buffer.from(tell(context, "after-tool", { tool_response: output }).masked ?? output));
    }
  },
});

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
  // The output of `! command` goes to the model, and that of `!! command` does not.
  pi.on("user_bash", async ({ excludeFromContext }, context) => {
    if (excludeFromContext) return undefined;
    // @ts-expect-error pi provides this module to its extensions.
    const { createLocalBashOperations } = await import("@earendil-works/pi-coding-agent");
    return { operations: masking(createLocalBashOperations(), context) };
  });
  pi.on("session_shutdown", (_event, context) => {
    if (REDACT_ON_END) tell(context, "end", { transcript_path: context.sessionManager.getSessionFile() });
  });
}
