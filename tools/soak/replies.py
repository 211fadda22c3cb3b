"""What the scripted model says and calls."""

from random import Random

Call = tuple[str, dict[str, object]]

FILES = [f"src/part{number}.py" for number in range(12)]
WORDS = ["the", "parser", "**keeps**", "`each`", "_value_", "日本語", "naïve", "🦀", "[a](b.md)", "\x1b[31mred"]
LANGUAGES = ["python", "rust", "json", "sh", "typescript", ""]
# Longer than any soak, so one that omp fails to end is still there to be found.
FOREVER = "sleep 100000"
STUBBORN = f"trap '' TERM; {FOREVER}"
SURVIVORS: list[Call] = [
    ("bash", {"command": f"{FOREVER} &"}),
    ("bash", {"command": f"({STUBBORN}) &"}),
    ("bash", {"command": STUBBORN, "async": True}),
]


def sentence(random: Random) -> str:
    """Hardly ever the same twice, so that a cache without a bound grows."""
    return " ".join(random.choices(WORDS, k=random.randint(3, 30))) + f" {random.getrandbits(40):x}."


def source(random: Random) -> str:
    lines = (f"value_{number} = {random.getrandbits(32)}\n" for number in range(random.randint(5, 400)))
    return "# start\n" + "".join(lines)


def markdown(random: Random, blocks: int) -> str:
    def block() -> str:
        return random.choice(
            [
                sentence(random),
                f"## {sentence(random)}",
                f"> {sentence(random)}",
                f"- {sentence(random)}\n  1. {sentence(random)}\n- {sentence(random)}",
                f"| a | b |\n|---|--:|\n| {sentence(random)} | {random.random()} |",
                f"```{random.choice(LANGUAGES)}\n{source(random)[:600]}\n```",
            ]
        )

    return "\n\n".join(block() for _ in range(blocks))


def call(random: Random, may_delegate: bool) -> Call:
    path, mark = random.choice(FILES), f"{random.getrandbits(32):x}"
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n # start\n+# {mark}\n*** End Patch"
    tasks = [{"task": sentence(random)} for _ in range(random.randint(1, 3))]
    choices: list[tuple[int, Call]] = [
        (8, ("read", {"path": path})),
        (1, ("read", {"path": random.choice(["src", "missing.txt", f"{path}:3-9"])})),
        (4, ("edit", {"path": path, "old_string": "# start\n", "new_string": f"# start\n# {mark}\n"})),
        (2, ("edit", {"input": patch})),
        (3, ("write", {"path": path, "content": source(random)})),
        (3, ("grep", {"pattern": rf"value_\d+ = {random.randint(10, 999)}"})),
        (1, ("glob", {"pattern": "**/*.py"})),
        (3, ("bash", {"command": f"echo '# {mark}' >> {path}; wc -l src/*; exit {random.randint(0, 1)}"})),
        (1, ("bash", {"command": f"seq {random.randint(1, 100_000)}"})),
        (1, ("bash", {"command": "for n in 1 2 3 4 5; do echo $n; sleep 0.1; done"})),
        (1, ("bash", {"command": random.choice([FOREVER, STUBBORN, f"({STUBBORN}) & {FOREVER}"]), "timeout": 1})),
        (1, ("bash", {"command": f"(trap '' TERM; sleep 3; echo {mark}) &"})),
        (1, ("bash", {"command": f"sleep 2; echo {mark}", "async": True})),
        (1, ("no_such_tool", {})),
        (2 * may_delegate, ("task", {"tasks": tasks, "wait": random.random() < 0.6})),
    ]
    return random.choices([choice for _, choice in choices], [weight for weight, _ in choices])[0]
