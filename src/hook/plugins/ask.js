import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";

const PROGRAM = "agentlogs";
const AGENT = "AGENT";

/**
 * Asks agentlogs about one event. If that fails, the agent goes on and the user is told.
 * The event goes through a pipe, because arguments are visible to other users.
 *
 * @param {Record<string, unknown>} event
 * @param {(message: string) => void} warn
 * @returns {{reason?: string, masked?: any, input?: object}}
 */
export function ask(event, warn) {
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

/**
 * The text of an event with markers for its secrets. A request repeats the whole conversation, and only its new parts
 * need to be asked about.
 *
 * @param {Map<string, any>} answers What earlier events came to, by their hashes.
 * @param {{tool_response: unknown} & Record<string, unknown>} event
 * @param {(message: string) => void} warn
 */
export function maskOnce(answers, event, warn) {
  const hash = createHash("sha256").update(JSON.stringify(event)).digest("hex");
  if (!answers.has(hash)) {
    let hasFailed = false;
    const { masked } = ask({ hook_event_name: "after-tool", ...event }, (message) => {
      hasFailed = true;
      warn(message);
    });
    if (hasFailed) return event.tool_response;
    answers.set(hash, masked);
  }
  return answers.get(hash) ?? event.tool_response;
}
