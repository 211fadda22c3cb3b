"""A Harbor environment with no container: the container's own folders are moved into `root`."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

MOVED = re.compile(r"(?<![\w/.-])/(?=(installed-agent|logs|tests)\b)")


class FolderEnvironment(BaseEnvironment):
    def __init__(self, *args, root, **kwargs):
        self.root = Path(root)
        super().__init__(*args, **kwargs)

    @staticmethod
    def type():
        return "folder"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    def inside(self, path):
        return self.root / str(path).lstrip("/")

    async def start(self, force_build):
        for name in ("app", "logs/agent", "logs/verifier", "logs/artifacts"):
            self.inside(name).mkdir(parents=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copyfile(source_path, self.inside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.inside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copyfile(self.inside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.inside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        assert " install " not in command, f"this would change the host: {command}"
        home = self.inside("app")
        env = {"PATH": os.environ["PATH"], "HOME": str(home), **(self._merge_env(env) or {})}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            "bash", "-c", MOVED.sub(f"{self.root}/", command), cwd=home, env=env, stdout=pipe, stderr=pipe
        )
        stdout, stderr = await process.communicate()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)
