"""omp as an agent of Harbor, the harness of Terminal-Bench: `harbor run --agent evals.harbor_agent:Omp`."""

# Harbor is too big to install for a type check.
# mypy: disable-error-code="import-not-found,import-untyped", allow-subclassing-any

import shlex
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field, FilePath

from evals.sessions import spent

PROGRAM = "/installed-agent/omp"
PROMPT = "/installed-agent/prompt.md"
PROVIDERS = {"gemini": "google", "together_ai": "together", "fireworks_ai": "fireworks"}
CERTIFICATES = "test -s /etc/ssl/certs/ca-certificates.crt || test -s /etc/pki/tls/certs/ca-bundle.crt"
# Many tasks are checked by calling a server, after the agent has gone.
NOTE = (
    "Nobody can answer questions. Your background jobs end when you finish: "
    "start what must keep running with `setsid -f COMMAND >LOG 2>&1`."
)

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


class OmpOptions(InstalledAgentOptions):
    binary: FilePath = Field(description="A Linux build of omp on this machine. A static one runs in every image.")
    reasoning_effort: Annotated[Thinking | None, Cli("--thinking")] = Field(None, description="The thinking level.")
    max_cost: Annotated[float | None, Cli("--max-cost")] = Field(None, gt=0, description="US dollars for one task.")


class Omp(BaseInstalledAgent):
    capabilities = AgentCapabilities(reasoning_effort=True)
    MODEL_CONNECTION = ModelConnectionSpec()
    options_model = OmpOptions
    options: OmpOptions

    @staticmethod
    def name() -> str:
        return "omp"

    def get_version_command(self) -> str:
        return f"{PROGRAM} --version"

    async def install(self, environment: BaseEnvironment) -> None:
        trusts_roots = (await environment.exec(CERTIFICATES)).return_code == 0
        await self.ensure_system_dependencies(environment, ("bash",) if trusts_roots else ("bash", "ca_certificates"))
        await environment.upload_file(self.options.binary, PROGRAM)
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM} && {PROGRAM} --version")

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        provider, _, model = (self.model_name or "").partition("/")
        if not model:
            raise ValueError("Name the model as provider/id")
        # As a file, the prompt is in no command line, where a task's `pkill -f` could match it.
        with tempfile.TemporaryDirectory() as folder:
            prompt = Path(folder) / "prompt.md"
            prompt.write_text(self.render_instruction(instruction), "utf-8")
            await environment.upload_file(prompt, PROMPT)
        logs = self.environment_logs_dir
        words = [PROGRAM, "--print", "--yolo", "--allow-home", "--no-title", "--append-system-prompt", NOTE]
        words += ["--model", f"{PROVIDERS.get(provider, provider)}/{model}", "--session-dir", str(logs / "sessions")]
        output = shlex.quote(str(logs / "omp.txt"))
        command = f"{shlex.join(words)} {self.build_cli_flags()} <{PROMPT} 2>&1 | tee {output}"
        await self.exec_as_agent(environment, command, env=dict(self.model_connection.env))

    def populate_context_post_run(self, context: AgentContext) -> None:
        """Reads the session files, which are whole up to the last reply even if time ran out."""
        usage, context.cost_usd = spent(self.logs_dir / "sessions")
        context.n_input_tokens = usage.prompt
        context.n_cache_tokens = usage.cache_read
        context.n_output_tokens = usage.output
