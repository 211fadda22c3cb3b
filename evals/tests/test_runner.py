import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from evals.agent import BUILT_IN, Agent
from evals.task import Task
from evals.tests.scripted import chat, serve, stream

HERE = Path(__file__).parent
AGENT = f"""
command = [{json.dumps(sys.executable)}, {json.dumps(str(HERE / "stand_in_agent.py"))}, "$prompt"]
env = {{ KEY = "$api_key" }}
files."settings/agent.json" = {{ url = "$base_url", model = "eval/$model", window = "$context_window" }}
"""
SOLVE = chat("echo 1.4.0 > VERSION")
STOP = chat("")


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out, self.agent = self.folder / "out", self.folder / "stand-in.toml"
        self.agent.write_text(AGENT)

    def evals(self, *args):
        fixed = ["--agent", self.agent, "--base-url", f"{self.model.url}/v1", "--model", "m", "--out", self.out]
        command = [sys.executable, "-m", "evals", *fixed, *args]
        env = os.environ | {"MODEL_KEY": "real-key"}
        return subprocess.run(command, cwd=HERE.parent.parent, env=env, capture_output=True, text=True, check=False)

    def run_with(self, answers, *args):
        self.model = serve(self, *answers)
        done = self.evals(*args)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout, (self.out / "results.md").read_text())
        return done.stdout, json.loads((self.out / "results.json").read_text())["results"]

    def test_reports_passes_turns_tokens_cache_rate_and_cost(self):
        table, results = self.run_with([SOLVE, STOP, STOP], "create-file", "fix-typo", "--prices", "100,1000,10,0")
        self.assertIn("| stand-in | 1 of 2 | 3 | 300 | 21 | 60% | $0.0348 |", table)
        self.assertIn("| create-file | pass (2) |\n| fix-typo | fail (1) |", table)
        self.assertEqual([result["fault"] for result in results], [None, "README.md differs from the solution"])
        self.assertAlmostEqual(results[1]["cost"], 0.0116)
        records = self.out / "stand-in/create-file"
        self.assertEqual((records / "workspace/VERSION").read_text(), "1.4.0\n")
        turns = [json.loads(line) for line in (records / "turns.jsonl").read_text().splitlines()]
        self.assertEqual([turn["answer"].encode() for turn in turns], [SOLVE, STOP])

    def test_the_agent_gets_its_setup_and_never_the_key(self):
        self.run_with([STOP], "add-operator", "--key-env", "MODEL_KEY", "--env", "EXTRA=a=b")
        [(path, headers, seen)] = self.model.requests
        self.assertEqual((path, headers["Authorization"]), ("/v1/chat/completions", "Bearer real-key"))
        self.assertEqual(seen["prompt"], Task.load("add-operator").prompt)
        self.assertEqual((seen["config"]["model"], seen["config"]["window"]), ("eval/m", 128_000))
        self.assertEqual(seen["env"]["EXTRA"], "a=b")
        self.assertNotIn("real-key", json.dumps(seen))
        self.assertFalse(Path(seen["env"]["HOME"]).exists())

    def test_trials_share_a_path_but_no_files_and_a_warm_up_is_not_counted(self):
        litter, look = chat("touch left ~/left"), chat("test ! -e left -a ! -e ~/left -a ! -e check.py")
        _, results = self.run_with([litter, litter, STOP, look, STOP], "fix-typo", "off-by-one", "--warm-up")
        self.assertEqual([(result["ending"], result["turns"]) for result in results], [("done", 2), ("done", 2)])
        self.assertEqual(len({seen["cwd"] for _, _, seen in self.model.requests}), 1)

    def test_the_turn_cap_stops_the_agent_and_its_work_still_counts(self):
        table, _ = self.run_with([SOLVE] * 5, "create-file", "--max-turns", "3")
        self.assertIn("pass (3, out of turns)", table)
        self.assertEqual(len(self.model.requests), 3)

    def test_the_time_cap_stops_the_agent(self):
        self.agent.write_text('command = ["sh", "-c", "sleep 600; true"]')
        table, _ = self.run_with([], "create-file", "--timeout", "1")
        self.assertIn("fail (0, out of time)", table)
        self.assertIn("stand-in never called the model in 1 of its tasks", table)

    def test_faults_of_the_server_are_told_apart(self):
        bare = stream({"choices": [{"delta": {"content": "rm -r ../project"}}]})
        self.model = serve(self, 500, bare, STOP)
        table = self.evals("create-file", "fix-typo").stdout
        self.assertIn("| create-file | fail (1, exit code 1) |\n| fix-typo | fail (2) |", table)
        self.assertIn("The server failed 1 of stand-in's turns", table)
        self.assertIn("The server gave no usage for 1 of stand-in's turns", table)

    def test_bad_input_is_refused_before_any_request(self):
        self.model = serve(self)
        (self.folder / "typo.toml").write_text('command = ["sh", "$promt"]')
        for args, reason in [
            (["nothing"], "no task nothing"),
            (["--agent", "nobody"], "one of oh-my-pi, omp, pi"),
            (["--agent", "pi=/no/where"], "cannot run /no/where"),
            (["--agent", self.folder / "typo.toml"], "no placeholder 'promt'"),
            (["--agent", self.agent], "stand-in is named twice"),
            (["--key-env", "NO_SUCH_KEY"], "NO_SUCH_KEY is not set"),
            (["--prices", "3,15"], "four prices"),
            (["--out", self.folder], "File exists"),
        ]:
            with self.subTest(reason):
                done = self.evals(*args)
                self.assertEqual(done.returncode, 2)
                self.assertIn(reason, done.stderr)
        self.assertEqual(self.model.requests, [])

    def test_the_built_in_agents_load(self):
        agents = [Agent.load(f"{path.stem}={sys.executable}") for path in BUILT_IN.glob("*.toml")]
        self.assertEqual(["$prompt" in agent.args for agent in agents], [True] * 3)
