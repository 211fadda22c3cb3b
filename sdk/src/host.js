/** @import { CreateAgentSessionOptions, CustomTool, Dialog, Frame, ToolResult } from "../types/index.js" */
/** @import { Connection } from "./connection.js" */

const DIALOGS = ["select", "confirm", "input", "editor"];

/** Answers what omp asks of this process: calls of its tools, and questions. */
export class Host {
  #connection;
  #cwd;
  #tools;
  #onDialog;
  /** @type {Map<string, AbortController>} */
  #running = new Map();

  /**
   * @param {Connection} connection
   * @param {string} cwd
   * @param {CreateAgentSessionOptions} options
   */
  constructor(connection, cwd, { customTools = [], onDialog }) {
    this.#connection = connection;
    this.#cwd = cwd;
    this.#tools = customTools;
    this.#onDialog = onDialog;
    connection.closed.then(() => {
      for (const controller of this.#running.values()) controller.abort();
    });
  }

  async offerTools() {
    if (this.#tools.length > 0) await this.#connection.request("set_host_tools", { tools: this.#tools.map(describe) });
  }

  /**
   * Says whether the frame was one for the host.
   * @param {Frame} frame
   */
  takes(frame) {
    const method = frame.type === "extension_ui_request" ? frame.method : undefined;
    if (frame.type === "host_tool_cancel" || method === "cancel") {
      this.#running.get(frame.targetId)?.abort();
    } else if (frame.type === "host_tool_call" || DIALOGS.includes(method)) {
      const controller = new AbortController();
      this.#running.set(frame.id, controller);
      const answered = method ? this.#ask(frame, controller.signal) : this.#call(frame, controller.signal);
      answered.finally(() => this.#running.delete(frame.id));
    } else {
      return false;
    }
    return true;
  }

  /**
   * @param {Frame} call
   * @param {AbortSignal} signal
   */
  async #call({ id, toolCallId, toolName, arguments: params }, signal) {
    /** @param {ToolResult} partialResult */
    const update = (partialResult) => this.#connection.send({ type: "host_tool_update", id, partialResult });
    try {
      const tool = this.#tools.find((tool) => tool.name === toolName);
      const result = await tool?.execute(toolCallId, params, update, { cwd: this.#cwd }, signal);
      if (!Array.isArray(result?.content)) throw new Error(`${toolName} did not return { content: [...] }`);
      this.#connection.send({ type: "host_tool_result", id, result, isError: result.isError === true });
    } catch (error) {
      const content = [{ type: "text", text: error instanceof Error ? error.message : String(error) }];
      this.#connection.send({ type: "host_tool_result", id, result: { content }, isError: true });
    }
  }

  /**
   * @param {Frame} question
   * @param {AbortSignal} signal
   */
  async #ask(question, signal) {
    /** @type {Frame} */
    let fields = { cancelled: true };
    try {
      const answer = await this.#onDialog?.(/** @type {Dialog} */ (question), signal);
      if (answer !== undefined) fields = typeof answer === "boolean" ? { confirmed: answer } : { value: answer };
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      this.#connection.send({ type: "extension_ui_response", id: question.id, ...fields });
    }
  }
}

/** @param {CustomTool} tool */
function describe({ name, label, description, parameters, loadMode }) {
  // A TypeBox schema is a JSON Schema already. Zod makes one on request.
  const converter = /** @type {Frame | undefined} */ (parameters)?.["~standard"]?.jsonSchema;
  const schema = converter ? converter.input({ target: "draft-07" }) : parameters;
  if (schema?.type !== "object" || typeof schema.safeParse === "function") {
    throw new TypeError(`The parameters of ${name} must be the JSON Schema, TypeBox or Zod 4 schema of an object.`);
  }
  return { name, label, description, parameters: schema, loadMode };
}
