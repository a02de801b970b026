// A mod runs inside Claude Code, from version 2.1.287. It sees what no hook in the settings can change: a failing
// command, `! command`, a slash command's own shell lines and instruction files. It asks agentlogs in the terms of
// those hooks.

const PROGRAM = "agentlogs";
const AGENT = "AGENT";

/**
 * @typedef {object} Engine
 * @property {{cwd: () => Promise<string>, id: () => Promise<string>}} session
 * @property {{set: (name: string, value: string) => Promise<unknown>}} env
 * @property {{log: (text: string) => void}} ui
 * @property {{run: (argv: string[], init: {stdin: string}) => Promise<{stdout: string}>}} process
 *
 * @typedef {Record<string, any>} Event
 * @typedef {($: Engine, event: Event, next: (event: Event) => Promise<Event>) => Promise<Event>} Handler
 */

/** The rows that hold what the user typed. The prompt's own hook has let them through. */
const TYPED_DOORS = new Set(["prompt", "queue", "delivery"]);
const TYPED_ORIGINS = new Set(["composer", "bridge", "sdk"]);

/**
 * Each call whose result is still to come, by its id.
 *
 * @type {Map<string, Event>}
 */
const calls = new Map();
/** The prompt that the model has not yet answered. If it has #allow-secrets, so have the files that it mentions. */
let prompt = "";
/** The last `! command`, which may say what its output is. */
let command = "";

/**
 * Asks agentlogs about one event. If that fails, Claude Code goes on and the user is told.
 *
 * @type {($: Engine, event: Event) => Promise<Event>}
 */
async function ask($, event) {
  try {
    const stdin = JSON.stringify({ cwd: await $.session.cwd(), ...event });
    const answer = JSON.parse((await $.process.run([PROGRAM, "hook", "run", "--agent", AGENT], { stdin })).stdout);
    if (answer.systemMessage) $.ui.log(answer.systemMessage);
    return answer.hookSpecificOutput ?? {};
  } catch {
    $.ui.log("agentlogs did not answer, so nothing was masked");
    return {};
  }
}

/**
 * `text` with markers for its secrets, or nothing if it has none.
 *
 * @type {($: Engine, text: unknown, about: Event) => Promise<any>}
 */
async function mask($, text, about) {
  return (await ask($, { ...about, hook_event_name: "PostToolUse", tool_response: text })).updatedToolOutput;
}

/**
 * Tells the hooks in the settings that they need not halt this session.
 *
 * @param {Engine} $
 */
async function announce($) {
  await $.env.set("AGENTLOGS_MOD_SESSION", await $.session.id());
}

/**
 * What agentlogs needs to know about a row: the call that it answers, or the prompt that it belongs to.
 *
 * @param {Event} row
 */
function aboutRow({ door, origin, message }) {
  const id = message.content.find((/** @type {Event} */ block) => block.tool_use_id)?.tool_use_id;
  const call = calls.get(id);
  calls.delete(id);
  if (call) return { tool_name: call.tool, tool_input: call };
  if (message.name === "file") return { prompt };
  const text = message.content.map((/** @type {Event} */ block) => block.text ?? "").join("\n");
  command = /<bash-input>(.*)<\/bash-input>/s.exec(text)?.[1] ?? command;
  if (text.includes("<bash-std")) return { tool_input: { command } };
  return TYPED_DOORS.has(door) && (door === "queue" || TYPED_ORIGINS.has(origin.kind)) ? { prompt: text } : {};
}

/** @param {(name: string, handler: Handler) => unknown} on */
export function register(on) {
  on("prompt.submit", async ($, event, next) => {
    await announce($);
    prompt = event.text;
    return next(event);
  });

  // Edit looks for its old text before any hook in the settings runs, so the values have to be put back here.
  on("tool.call", async ($, call, next) => {
    await announce($);
    calls.set(call.tool_use_id, call);
    if (!JSON.stringify(call).includes("REDACTED_")) return next(call);
    const answer = await ask($, { hook_event_name: "PreToolUse", tool_name: call.tool, tool_input: call });
    if (answer.permissionDecision === "deny") return { deny: answer.permissionDecisionReason };
    calls.set(call.tool_use_id, answer.updatedInput ?? call);
    return next(answer.updatedInput ?? call);
  });

  // Unless an attachment is changed here, the log keeps its original beside the masked row.
  on("prompt.attachment", async ($, event, next) => {
    const attachment = await next(event);
    const text = attachment.text && (await mask($, attachment.text, event.type === "file" ? { prompt } : {}));
    return text ? { ...attachment, text } : attachment;
  });

  on("session.append", async ($, row, next) => {
    if (row.door === "response") {
      prompt = "";
      return next(row);
    }
    const content = await mask($, row.message.content, aboutRow(row));
    return next(content ? { ...row, message: { ...row.message, content } } : row);
  });
}
