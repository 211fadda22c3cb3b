// Talks to the host. The key goes from the link's fragment into a header, so it is in no request's URL.

/** The host sends something every 20 seconds, so a longer silence is a dead connection. */
const MAX_SILENCE_MS = 50_000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 10_000;

const headers = { authorization: `Bearer ${location.hash.slice(1).replace(/\W/g, "")}` };

async function errorOf(response) {
  const body = await response.json().catch(() => ({}));
  return asText(body.error) || `The host answered with status ${response.status}.`;
}

/** Sends an action. It throws the host's reason for refusing it. */
export async function act(action) {
  const request = { method: "POST", headers, body: JSON.stringify(action) };
  const response = await fetch("action", { ...request, signal: AbortSignal.timeout(MAX_SILENCE_MS) }).catch(() => {
    throw new Error("The host cannot be reached.");
  });
  if (!response.ok) throw new Error(await errorOf(response));
}

/** The frames of one connection. A refusal comes as an `end` frame, or as a notice if it may pass. */
async function* readFrames() {
  const hangUp = new AbortController();
  const inTime = (promise) => {
    const timer = setTimeout(() => hangUp.abort(), MAX_SILENCE_MS);
    return promise.finally(() => clearTimeout(timer));
  };
  const response = await inTime(fetch("events", { headers, signal: hangUp.signal }));
  if (!response.ok) {
    const text = await errorOf(response);
    yield response.status < 500 ? { type: "end", reason: text } : { type: "notice", text };
    return;
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let partial = ""; ; ) {
    const { done, value } = await inTime(reader.read());
    if (done) return;
    const lines = value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

/** Hands over every frame up to `end`, reconnecting as needed. A lost connection comes as the frame `lost`. */
export async function watch(onFrame) {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
    const frames = readFrames();
    for (;;) {
      const { value: frame } = await frames.next().catch(() => ({}));
      if (!frame) break;
      if (frame.type === "hello") delay = FIRST_RETRY_MS;
      onFrame(frame);
      if (frame.type === "end") return;
    }
    onFrame({ type: "lost" });
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}
