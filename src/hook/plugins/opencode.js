import { ask, maskOnce } from "./ask.js";

const REDACT_ON_END = false;

/**
 * @typedef {{tui: {showToast: (toast: {body: {message: string, variant: string}}) => Promise<unknown>}}} Client
 * @typedef {{input: unknown, output?: string, error?: string}} ToolState
 * @typedef {{type: string, text?: string, tool?: string, callID?: string, state?: ToolState}} Part
 * @param {{client: Client, directory: string}} context
 */
export const Agentlogs = async ({ client, directory: cwd }) => {
  /** @param {string} message */
  const warn = (message) => {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };
  const answers = new Map();

  /**
   * A tool's call as the model is to get it. An error, the output of shell mode and that of an earlier session have met
   * no other hook. And opencode keeps a call's input as it was run, with the values that were put back.
   *
   * @type {(tool: string | undefined, state: ToolState) => ToolState}
   */
  const maskedCall = (tool, state) => {
    const { input, output, error } = state;
    const event = { cwd, tool_name: tool, tool_input: input, tool_response: { input, output, error } };
    return { ...state, ...maskOnce(answers, event, warn) };
  };

  return {
    /** @type {(input: unknown, output: {parts: Part[]}) => Promise<void>} */
    "chat.message": async (_input, { parts }) => {
      // opencode cannot stop a prompt, so it is sent masked.
      for (const part of parts.filter((part) => part.text)) {
        const { masked, reason } = ask({ hook_event_name: "prompt", cwd, prompt: part.text }, warn);
        if (masked !== undefined) part.text = masked;
        if (reason) warn(reason);
      }
    },
    /** @type {(input: {tool: string}, output: {args: object}) => Promise<void>} */
    "tool.execute.before": async ({ tool }, { args }) => {
      const { input, reason } = ask({ hook_event_name: "before-tool", cwd, tool_name: tool, tool_input: args }, warn);
      if (input) Object.assign(args, input);
      else if (reason) throw new Error(reason);
    },
    /** @type {(input: {tool: string, args: unknown}, output: object) => Promise<void>} */
    "tool.execute.after": async ({ tool, args }, output) => {
      const event = { hook_event_name: "after-tool", cwd, tool_name: tool, tool_input: args, tool_response: output };
      Object.assign(output, ask(event, warn).masked);
    },
    /** @type {(input: unknown, output: {messages: {parts: Part[]}[]}) => Promise<void>} */
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type === "tool" && part.state) part.state = maskedCall(part.tool, part.state);
      }
    },
    /** @type {(input: unknown, output: {system: string[]}) => Promise<void>} */
    "experimental.chat.system.transform": async (_input, { system }) => {
      Object.assign(system, maskOnce(answers, { cwd, tool_response: system }, warn));
    },
    dispose: async () => {
      if (REDACT_ON_END) ask({ hook_event_name: "end", cwd }, console.error);
    },
  };
};
