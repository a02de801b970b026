import { ask, maskOnce } from "./ask.js";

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
      const { masked } = tell(context, "after-tool", { tool_input: { command }, tool_response: output });
      options.onData(Buffer.from(masked ?? output));
    }
  },
});

/** @param {{on: (name: string, handler: (event: Record<string, any>, context: Context) => unknown) => void}} pi */
export default function (pi) {
  const answers = new Map();
  /** @type {(context: Context, text: unknown) => any} */
  const masked = (context, text) => maskOnce(answers, { cwd: context.cwd, tool_response: text }, warning(context));

  pi.on("input", ({ text }, context) => {
    const { reason } = tell(context, "prompt", { prompt: text, transcript_path: context.sessionManager.getSessionFile() });
    if (reason) warning(context)(reason);
    return { action: reason ? "handled" : "continue" };
  });
  pi.on("tool_call", ({ toolName, input }, context) => {
    const answer = tell(context, "before-tool", { tool_name: toolName, tool_input: input });
    if (answer.input) Object.assign(input, answer.input);
    return answer.reason && !answer.input ? { block: true, reason: answer.reason } : undefined;
  });
  pi.on("tool_result", ({ toolName, input, content, details, structuredContent }, context) => {
    const output = { content, details, structuredContent };
    return tell(context, "after-tool", { tool_name: toolName, tool_input: input, tool_response: output }).masked;
  });
  // The system prompt holds AGENTS.md.
  pi.on("before_agent_start", ({ systemPrompt }, context) => {
    const text = masked(context, systemPrompt);
    return text === systemPrompt ? undefined : { systemPrompt: text };
  });
  // A conversation that is resumed may hold output from before the hooks were installed.
  pi.on("context", ({ messages }, context) => {
    for (const message of messages) {
      if (message.role === "toolResult") message.content = masked(context, message.content);
      if (message.role === "bashExecution") message.output = masked(context, message.output);
    }
    return { messages };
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
