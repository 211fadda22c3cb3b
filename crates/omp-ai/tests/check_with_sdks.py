"""Checks recorded requests against the providers' own SDKs: bodies by their types, AWS signatures by botocore.

pip install anthropic openai google-genai botocore
OMP_RECORD_REQUESTS=/tmp/requests.jsonl cargo test -p omp-ai
python crates/omp-ai/tests/check_with_sdks.py /tmp/requests.jsonl
"""

import collections
import collections.abc
import json
import sys

import botocore.session
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming as Messages
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.validate import validate_parameters
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Chat
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Responses
from pydantic import TypeAdapter

ADAPTERS = {kind: TypeAdapter(kind) for kind in (Messages, Chat, Responses)}
CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("ConverseStream")
# What other servers add to OpenAI's messages, and omp sends only to those that sent or need it.
CHAT_EXTENSIONS = ("reasoning", "reasoning_content", "reasoning_details", "name")


def exhaust(value):
    """Pydantic checks the items of a list only as they are read."""
    if isinstance(value, collections.abc.Iterable) and not isinstance(value, (str, bytes)):
        for item in value.values() if isinstance(value, dict) else value:
            exhaust(item)


def typed(kind, body):
    exhaust(ADAPTERS[kind].validate_python(body, extra="forbid"))


def chat(body, _):
    for message in body["messages"]:
        for name in CHAT_EXTENSIONS:
            message.pop(name, None)
    typed(Chat, body)


def claude_on_vertex(body, _):
    assert body.pop("anthropic_version") == "vertex-2023-10-16"
    typed(Messages, {**body, "model": "in the path"})


def gemini(body, _):
    for content in body.pop("contents"):
        genai.Content.model_validate_json(json.dumps(content))
    genai.GenerateContentConfig.model_validate_json(json.dumps({**body.pop("generationConfig"), **body}))


def bedrock(body, record):
    validate_parameters({**body, "modelId": "in the path"}, CONVERSE.input_shape)
    headers = record["headers"]
    if not headers["authorization"].startswith("AWS4"):
        return
    signed = {name: value for name, value in headers.items() if name.startswith("x-amz-")}
    request = AWSRequest("POST", f"http://{headers['host']}{record['path']}", signed, record["body"].encode())
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("any", "test-secret"), "bedrock", headers["authorization"].split("/")[2])
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert headers["authorization"].endswith(f"Signature={signature}"), "the signature differs"


CHECKS = {
    "/messages": lambda body, _: typed(Messages, body),
    ":streamRawPredict": claude_on_vertex,
    "/chat/completions": chat,
    "/responses": lambda body, _: typed(Responses, body),
    ":streamGenerateContent": gemini,
    "/converse-stream": bedrock,
}

counts, failures = collections.Counter(), []
with open(sys.argv[1], encoding="utf-8") as recorded:
    for record in map(json.loads, recorded):
        ending = next(ending for ending in CHECKS if record["path"].endswith(ending))
        counts[ending] += 1
        try:
            CHECKS[ending](json.loads(record["body"]), record)
        except Exception as error:  # noqa: BLE001 (each SDK raises its own kinds)
            failures.append(f"{record['path']}: {str(error)[:600]}\n{record['body'][:1000]}")
print(dict(counts), f"{len(failures)} failed", *failures[:5], sep="\n")
sys.exit(bool(failures) or not counts)
