import { spawnSync } from "node:child_process";

const PROGRAM = "agentlogs";
const AGENT = "AGENT";

/**
 * Asks agentlogs about one event. If that fails, the agent goes on and the user is told.
 * The event goes through a pipe, because arguments are visible to other users.
 *
 * @param {Record<string, unknown>} event
 * @param {(message: string) => void} warn
 * @returns {{reason?: string, masked?: any}}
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
