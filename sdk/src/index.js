export { createAgentSession } from "./create.js";
export { AuthStorage, discoverAuthStorage, ModelRegistry } from "./models.js";
export { SessionManager } from "./session-manager.js";
