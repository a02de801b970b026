import { ask } from "./ask.js";

/**
 * @typedef {{ui: {notify: (message: string) => Promise<void>}}} Context
 * @type {(context: Context, name: string, event: object) => ReturnType<typeof ask>}
 */
const tell = (context, name, event) =>
  ask({ hook_event_name: name, cwd: process.cwd(), ...event }, (message) => {
    context.ui.notify(message).catch(() => console.error(message));
  });

/** @param {{on: (name: string, handler: (event: Record<string, unknown>, context: Context) => unknown) => void}} amp */
export default function (amp) {
  // Amp lets a plug-in see a prompt, and neither stop it nor change it.
  amp.on("agent.start", ({ message }, context) => {
    tell(context, "prompt", { prompt: message });
    return {};
  });
  amp.on("tool.call", ({ tool, input }, context) => {
    const { reason } = tell(context, "before-tool", { tool_name: tool, tool_input: input });
    return reason ? { action: "reject-and-continue", message: reason } : { action: "allow" };
  });
  amp.on("tool.result", ({ tool, input, status, output, error }, context) => {
    const event = { tool_name: tool, tool_input: input, tool_response: { output, error } };
    const { masked } = tell(context, "after-tool", event);
    return masked && { status, ...masked };
  });
}
