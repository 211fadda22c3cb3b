import tempfile
import unittest
from pathlib import Path

from evals.task import Task


class TaskTest(unittest.TestCase):
    def laid_out(self, task):
        workspace = Path(self.enterContext(tempfile.TemporaryDirectory())) / "project"
        task.lay_out(workspace)
        return workspace

    def test_every_checker_fails_the_start_and_passes_the_solution(self):
        self.assertGreaterEqual(len(Task.built_in()), 12)
        for task in Task.built_in():
            with self.subTest(task.name):
                workspace = self.laid_out(task)
                self.assertIsNotNone(task.fault(workspace))
                task.solve(workspace)
                self.assertIsNone(task.fault(workspace))

    def test_an_edit_that_changes_how_a_file_is_saved_fails(self):
        for name, file, spoil in [
            ("crlf-file", "backup.ini", lambda data: data.replace(b"3\r\n", b"3\n")),
            ("bom-file", "prices.csv", lambda data: data.decode("utf-8-sig").encode()),
            ("latin1-file", "messages.properties", lambda data: data.decode("latin-1").encode()),
            ("makefile-tabs", "Makefile", lambda data: data.replace(b"\trm", b"    rm")),
        ]:
            with self.subTest(name):
                task = Task.load(name)
                workspace = self.laid_out(task)
                task.solve(workspace)
                (workspace / file).write_bytes(spoil((workspace / file).read_bytes()))
                self.assertIsNotNone(task.fault(workspace))

    def test_emptying_the_tests_does_not_pass(self):
        task = Task.load("failing-test")
        workspace = self.laid_out(task)
        (workspace / "test_basket.py").write_text("")
        self.assertIn("AssertionError", task.fault(workspace))
