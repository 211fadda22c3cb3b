// `runSubprocess`: one task, done by another omp in print mode.

import { askNow } from "../channel.js";
import { exec } from "../exec.js";
import { setup } from "../registry.js";

export async function runSubprocess({ cwd, agent, task, index, id, modelOverride, signal }) {
  const current = askNow("model");
  const model = [modelOverride ?? agent.model ?? `${current.provider}/${current.id}`].flat()[0];
  const args = ["-p", "--no-session", `--model=${model}`];
  // The child must not do unasked what this session would ask about.
  const approval = askNow("setting", { key: "tools.approvalMode" });
  if (approval) args.push(`--approval-mode=${approval}`);
  if (agent.systemPrompt) args.push(`--append-system-prompt=${agent.systemPrompt}`);
  if (agent.tools?.length) args.push(`--tools=${agent.tools.join(",")}`);
  const started = Date.now();
  // Another omp needs the keys that this one has.
  const options = { cwd, signal, env: process.env };
  const { code, stdout, stderr, killed } = await exec(setup.program, [...args, "--", task], options);
  return {
    index,
    id,
    task,
    agent: agent.name,
    exitCode: code,
    output: stdout.trim(),
    stderr,
    aborted: killed,
    error: code === 0 ? undefined : stderr.trim(),
    durationMs: Date.now() - started,
  };
}
