import json
import tempfile
import unittest
from pathlib import Path

from evals.sessions import spent
from evals.tests.scripted import chat, messages, stream
from evals.usage import Usage, usage_of


class UsageTest(unittest.TestCase):
    def test_every_wire_is_counted_alike(self):
        response = {"usage": {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}}}
        responses = stream({"response": {"usage": None}}, {"response": response})
        self.assertEqual(usage_of(chat("hi")), Usage(40, 7, 60))
        self.assertEqual(usage_of(responses.replace(b"\n", b"\r\n")), Usage(40, 7, 60))
        self.assertEqual(usage_of(json.dumps(response, indent=1).encode()), Usage(40, 7, 60))
        self.assertEqual(usage_of(messages()), Usage(40, 7, 60, 5))

    def test_an_answer_without_usage_is_not_free(self):
        for answer in (b"", b"<html>\xff", b"[1]", stream({"message": "busy"}), chat("hi")[:80]):
            self.assertIsNone(usage_of(answer))

    def test_sessions_count_subagents_and_summaries_past_a_torn_line(self):
        usage = {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4, "cost": {"total": 0.25}}
        reply = json.dumps({"type": "message", "message": {"role": "assistant", "usage": usage}})
        summary = json.dumps({"type": "custom", "customType": "omp.usage", "data": {"usage": usage}})
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "main").mkdir()
        (folder / "main/child.jsonl").write_text(f"{reply}\n")
        (folder / "main.jsonl").write_text(f'{{"type":"session"}}\n{reply}\n{summary}\n{reply[:30]}')
        self.assertEqual(spent(folder), (Usage(3, 6, 9, 12), 0.75))
