import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from evals.tests.scripted import messages, serve

INSTRUCTION = "--version is 'wrong': put \"$HOME\" `aside`, and write 1.4.0 to VERSION."
# The detached process stands for a server: it answers only once the verifier asks.
WORK = "mkfifo port; echo 1.4.0 > VERSION; setsid -f timeout 120 sh -c 'echo alive > port' >log 2>&1"
VERIFIER = """#!/bin/bash
[[ $(cat VERSION) == 1.4.0 && $(timeout 20 cat port) == alive ]]
echo $((!$?)) > ../logs/verifier/reward.txt
"""


@unittest.skipUnless(shutil.which("harbor") and "OMP_BINARY" in os.environ, "needs harbor, and omp in OMP_BINARY")
class HarborTest(unittest.TestCase):
    def test_harbor_installs_runs_scores_and_counts_omp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        files = {
            "instruction.md": INSTRUCTION,
            "task.toml": "",
            "environment/Dockerfile": "",
            "tests/test.sh": VERIFIER,
        }
        for name, text in files.items():
            (folder / "task" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "task" / name).write_text(text)
        model = serve(self, messages(WORK), messages())
        command = ["harbor", "run", "--path", folder / "task", "--jobs-dir", folder / "jobs"]
        command += ["--env", "evals.tests.folder_environment:FolderEnvironment", "--ek", f"root={folder / 'root'}"]
        command += ["--agent", "evals.harbor_agent:Omp", "--model", "anthropic/claude-opus-5"]
        command += ["--ak", f"binary={os.environ['OMP_BINARY']}", "--ak", "reasoning_effort=low", "--ak", "max_cost=2"]
        command += ["--ae", f"ANTHROPIC_BASE_URL={model.url}"]
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "ANTHROPIC_API_KEY": "test-key",
            "HARBOR_TELEMETRY": "off",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

        [path] = folder.glob("jobs/*/*/result.json")
        result = json.loads(path.read_text())
        self.assertIsNone(result["exception_info"])
        self.assertEqual(result["verifier_result"]["rewards"], {"reward": 1})
        self.assertRegex(result["agent_info"]["version"], r"\d+\.\d+")
        used = result["agent_result"]
        self.assertEqual([used[f"n_{kind}_tokens"] for kind in ("input", "cache", "output")], [210, 120, 14])
        self.assertGreater(used["cost_usd"], 0)
        _, headers, request = model.requests[0]
        self.assertIn("test-key", str(headers))
        self.assertEqual(request["messages"][0]["content"][-1]["text"], INSTRUCTION)
        self.assertEqual(request["output_config"], {"effort": "low"})
