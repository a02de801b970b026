import { ask, maskOnce } from "./ask.js";

const REDACT_ON_END = false;
/** How the title of a conversation starts until a model has made one. */
const UNTITLED = "New session - ";
const MAX_TITLE = 60;

/**
 * @typedef {(request: {path?: {id: string}, body?: object}) => Promise<{data?: any}>} Call
 * @typedef {{tui: {showToast: Call}, session: {get: Call, messages: Call, update: Call}}} Client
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
   * no other hook. And opencode keeps an edit's input as it was run, with the values that were put back.
   *
   * @type {(tool: string | undefined, state: ToolState) => ToolState}
   */
  const maskedCall = (tool, state) => {
    const { input, output, error } = state;
    const texts = /edit|write|patch/.test(tool ?? "") ? { input, output, error } : { output, error };
    const event = { cwd, tool_name: tool, tool_input: input, tool_response: texts };
    return { ...state, ...maskOnce(answers, event, warn) };
  };

  /**
   * The request for a title passes no hook, and holds the output of shell mode if that came first. So a conversation
   * that starts with a secret in such output is named after its prompt, and no title is requested.
   *
   * @type {(id: string, prompt: string) => Promise<void>}
   */
  const forestallTitle = async (id, prompt) => {
    if (!(await client.session.get({ path: { id } })).data?.title.startsWith(UNTITLED)) return;
    /** @type {{parts: Part[]}[]} */
    const messages = (await client.session.messages({ path: { id } })).data ?? [];
    const parts = messages.flatMap((message) => message.parts);
    if (parts.some(({ tool, state }) => state && maskedCall(tool, state).output !== state.output)) {
      await client.session.update({ path: { id }, body: { title: prompt.slice(0, MAX_TITLE) } });
    }
  };

  return {
    /** @type {(input: {sessionID: string}, output: {parts: Part[]}) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      // opencode cannot stop a prompt, so it is sent masked.
      for (const part of parts.filter((part) => part.text)) {
        const { masked, reason } = ask({ hook_event_name: "prompt", cwd, prompt: part.text }, warn);
        if (masked !== undefined) part.text = masked;
        if (reason) warn(reason);
      }
      await forestallTitle(sessionID, parts.find((part) => part.text)?.text ?? "Shell mode").catch(() => {
        warn("agentlogs could not keep the output of shell mode out of the request for a title");
      });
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
