// Streams the answer to one prompt, with a tool that runs in this process.
import { type CustomTool, createAgentSession, SessionManager } from "omp-sdk";

const clock: CustomTool = {
  name: "clock",
  description: "The current time in a time zone.",
  parameters: { type: "object", properties: { timeZone: { type: "string" } }, required: ["timeZone"] },
  execute(_id, { timeZone }) {
    return { content: [{ type: "text", text: new Date().toLocaleTimeString("en", { timeZone }) }] };
  },
};

const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory(), customTools: [clock] });
session.subscribe((event) => {
  if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta") {
    process.stdout.write(event.assistantMessageEvent.delta);
  }
});
await session.prompt("What time is it in Lisbon?");
await session.dispose();
