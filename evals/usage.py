"""Token counts from the answers of the Chat Completions, Responses and Messages wires."""

import json
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Any


@dataclass(frozen=True)
class Usage:
    """The three kinds of input do not overlap: `input` is what no cache touched."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Prices:
    """US dollars for a million tokens of each kind."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost(self, usage: Usage) -> float:
        return float(sum(price * tokens for price, tokens in zip(astuple(self), astuple(usage), strict=True))) / 1e6


def documents(answer: bytes) -> Iterator[dict[str, Any]]:
    """The events of a stream, or the one document of a plain answer."""
    events = [line.removeprefix(b"data:") for line in answer.splitlines() if line.startswith(b"data:")]
    for text in events or [answer]:
        try:
            document = json.loads(text)
        except ValueError:
            continue
        if isinstance(document, dict):
            yield document


def usage_of(answer: bytes) -> Usage | None:
    """None when the answer reports no usage."""
    fields: dict[str, Any] = {}
    for document in documents(answer):
        for holder in (document, document.get("message"), document.get("response")):
            if isinstance(holder, dict) and isinstance(usage := holder.get("usage"), dict):
                # Counts in a stream are running totals, so the last one of each stands.
                fields |= {name: value for name, value in usage.items() if value is not None}
    if not fields:
        return None
    prompt = fields.get("prompt_tokens", fields.get("input_tokens", 0))
    output = fields.get("completion_tokens", fields.get("output_tokens", 0))
    # OpenAI's wires count cached tokens as part of the prompt; Anthropic's counts them beside it.
    if details := fields.get("prompt_tokens_details", fields.get("input_tokens_details")):
        read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        return Usage(prompt - read - written, output, read, written)
    return Usage(prompt, output, fields.get("cache_read_input_tokens", 0), fields.get("cache_creation_input_tokens", 0))
