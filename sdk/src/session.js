/** @import * as Sdk from "../types/index.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Host } from "./host.js" */

/** @param {Sdk.Frame} frame */
const endsRun = (frame) => frame.type === "agent_end" && frame.isTerminal !== false;

/** @implements {Sdk.AgentSession} */
export class Session {
  #connection;
  /** @type {Set<(event: Sdk.AgentSessionEvent) => void>} */
  #listeners = new Set();
  /** Kept here, as embedders read these without waiting. */
  #state = /** @type {Sdk.SessionState} */ ({});
  /** @type {Sdk.AgentMessage[]} */
  #messages = [];
  /** @type {Sdk.Frame | undefined} */
  #lastEnd;
  /** @type {Sdk.Frame | undefined} */
  #lastError;
  /** The ids of prompts that ended without a run. */
  #handled = new Set();
  /**
   * Notices from the start, which nobody could have subscribed to yet.
   * @type {Sdk.AgentSessionEvent[] | undefined}
   */
  #early = [];

  /**
   * @param {Connection} connection
   * @param {Host} host
   */
  constructor(connection, host) {
    this.#connection = connection;
    connection.onFrame = (frame) => host.takes(frame) || this.#receive(frame);
  }

  get model() {
    return this.#state.model;
  }

  get thinkingLevel() {
    return this.#state.thinkingLevel;
  }

  get sessionId() {
    return this.#state.sessionId;
  }

  get sessionFile() {
    return this.#state.sessionFile;
  }

  get sessionName() {
    return this.#state.sessionName;
  }

  get isStreaming() {
    return this.#connection.isBusy;
  }

  get messages() {
    return this.#messages;
  }

  /** @type {Sdk.AgentSession["subscribe"]} */
  subscribe(listener) {
    this.#listeners.add(listener);
    const early = this.#early ?? [];
    this.#early = undefined;
    queueMicrotask(() => {
      for (const notice of early) listener(notice);
    });
    return () => void this.#listeners.delete(listener);
  }

  /** @type {Sdk.AgentSession["prompt"]} */
  async prompt(message, { images, streamingBehavior } = {}) {
    const id = this.#connection.newId();
    const [endBefore, errorBefore] = [this.#lastEnd, this.#lastError];
    const accepted = await this.#connection.request("prompt", { message, images, streamingBehavior }, id);
    if (accepted?.agentInvoked === false) return this.refresh(true);
    // The end can arrive together with the response, or before it.
    const isOver = () => this.#lastEnd !== endBefore || this.#handled.has(id);
    if (!isOver()) await this.#connection.next(isOver);
    if (this.#handled.delete(id)) {
      await this.refresh(true);
      if (this.#lastError !== errorBefore) throw new Error(this.#lastError?.message);
      return;
    }
    await this.waitForIdle();
    if (this.#lastEnd?.error) throw new Error(this.#lastEnd.error);
  }

  async waitForIdle() {
    for (;;) {
      const endBefore = this.#lastEnd;
      await this.refresh(false);
      if (!this.#state.isStreaming && !this.isStreaming) return;
      if (this.#lastEnd === endBefore) await this.#connection.next(endsRun);
    }
  }

  /** @type {Sdk.AgentSession["steer"]} */
  async steer(message, images) {
    await this.#connection.request("steer", { message, images });
  }

  /** @type {Sdk.AgentSession["followUp"]} */
  async followUp(message, images) {
    await this.#connection.request("follow_up", { message, images });
  }

  async abort() {
    await this.#connection.request("abort");
  }

  getLastAssistantText() {
    const reply = this.#messages.findLast((message) => message.role === "assistant");
    return reply?.content.map((block) => (block.type === "text" ? block.text : "")).join("") || undefined;
  }

  async getSessionStats() {
    return /** @type {Sdk.SessionStats} */ (await this.#connection.request("get_session_stats"));
  }

  /** @type {Sdk.AgentSession["setModel"]} */
  async setModel({ provider, id }) {
    await this.request("set_model", { provider, modelId: id });
  }

  /** @type {Sdk.AgentSession["setThinkingLevel"]} */
  async setThinkingLevel(level) {
    await this.request("set_thinking_level", { level });
  }

  /** @type {Sdk.AgentSession["setSessionName"]} */
  async setSessionName(name) {
    await this.request("set_session_name", { name });
  }

  /** @type {Sdk.AgentSession["compact"]} */
  async compact(customInstructions) {
    await this.request("compact", { customInstructions });
  }

  async newSession() {
    await this.request("new_session");
  }

  /** @type {Sdk.AgentSession["switchSession"]} */
  async switchSession(sessionPath) {
    await this.request("switch_session", { sessionPath });
  }

  /** @type {Sdk.AgentSession["request"]} */
  async request(type, fields) {
    const data = await this.#connection.request(type, fields);
    if (!type.startsWith("get_")) await this.refresh(!type.startsWith("set_"));
    return data;
  }

  dispose() {
    return this.#connection.close();
  }

  /**
   * Reads the state again, and the messages too if they may have changed other than by growing.
   * @param {boolean} mayBeRewritten
   */
  async refresh(mayBeRewritten) {
    const state = /** @type {Sdk.SessionState} */ (await this.#connection.request("get_state"));
    this.#state = state;
    if (!state.isStreaming && (mayBeRewritten || state.messageCount !== this.#messages.length)) {
      this.#messages = (await this.#connection.request("get_messages"))?.messages;
    }
  }

  /** @param {Sdk.Frame} frame */
  #receive(frame) {
    if (frame.type === "ready" || frame.type === "response") return;
    if (frame.type === "prompt_result") return void this.#handled.add(frame.id);
    if (frame.type === "message_end") this.#messages.push(frame.message);
    if (frame.type === "notice" && frame.level === "error") this.#lastError = frame;
    if (endsRun(frame)) this.#lastEnd = frame;

    const event = /** @type {Sdk.AgentSessionEvent} */ (frame);
    if (event.type === "agent_start") this.#early = undefined;
    if (event.type === "notice") this.#early?.push(event);
    for (const listener of [...this.#listeners]) {
      try {
        listener(event);
      } catch (error) {
        // It is the embedder's uncaught error, and must not cost the frames behind this one.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
