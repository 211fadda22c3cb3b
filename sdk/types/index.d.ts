import type {
  AgentMessage,
  AgentSessionEvent,
  Dialog,
  Frame,
  ImageContent,
  Model,
  SessionStats,
  ThinkingLevel,
  ToolResult,
} from "./protocol.js";

export type * from "./protocol.js";

/** Which omp runs, and with whose files. */
export interface ProcessOptions {
  /** The omp binary. By default `OMP_BIN`, else `omp` on `PATH`. */
  bin?: string;
  /** The folder of settings and logins. By default `~/.omp/agent`. */
  agentDir?: string;
  /** Variables over this process's own, such as API keys. */
  env?: Record<string, string | undefined>;
}

/** Says whose logins to use. The logins themselves stay in omp. */
export declare class AuthStorage {
  constructor(options?: ProcessOptions);
  readonly options: ProcessOptions;
}

export declare function discoverAuthStorage(
  agentDir?: string,
  options?: Omit<ProcessOptions, "agentDir">,
): Promise<AuthStorage>;

export declare class ModelRegistry {
  constructor(authStorage?: AuthStorage);
  readonly authStorage: AuthStorage;
  /** Asks omp which models can be used. */
  refresh(): Promise<void>;
  /** The models that had credentials, or needed none, at the last `refresh`. */
  getAvailable(): Model[];
  find(provider: string, id: string): Model | undefined;
}

/** Says which conversation to open, and where it is kept. */
export declare class SessionManager {
  private constructor();
  /** A new conversation that is not saved. */
  static inMemory(cwd?: string): SessionManager;
  static create(cwd?: string, sessionDir?: string): SessionManager;
  /** The project's latest conversation, or a new one if it has none. */
  static continueRecent(cwd?: string, sessionDir?: string): Promise<SessionManager>;
  static open(path: string): Promise<SessionManager>;
  readonly cwd: string | undefined;
  /** The flags of omp that it stands for. */
  readonly args: string[];
}

/** The arguments that a TypeBox or Zod schema describes. */
export type ParametersOf<Schema> = Schema extends { static: infer Value }
  ? Value
  : Schema extends { _input: infer Value }
    ? Value
    : Frame;

/** A tool that runs in this process. What it throws goes to the model as the call's error. */
export interface CustomTool<Schema = object> {
  name: string;
  label?: string;
  description: string;
  /** A JSON Schema, a TypeBox schema or a Zod 4 schema. */
  parameters: Schema;
  /** `essential` is always offered to the model; `discoverable` is one line in its index of tools. */
  loadMode?: "essential" | "discoverable";
  execute(
    toolCallId: string,
    params: ParametersOf<Schema>,
    onUpdate: (partial: ToolResult) => void,
    context: { cwd: string },
    signal: AbortSignal,
  ): ToolResult | Promise<ToolResult>;
}

export interface CreateAgentSessionOptions extends ProcessOptions {
  cwd?: string;
  sessionManager?: SessionManager;
  authStorage?: AuthStorage;
  modelRegistry?: ModelRegistry;
  model?: Pick<Model, "provider" | "id">;
  /** What `--model` takes, such as `opus` or the name of a role. */
  modelPattern?: string;
  thinkingLevel?: ThinkingLevel;
  customTools?: CustomTool[];
  /** Of the built-in tools, only these. */
  toolNames?: string[];
  /** Accepted with `toolNames`, which always restricts. */
  restrictToolNames?: true;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  /** Settings over the user's, nested as in `config.yml`. */
  settings?: Record<string, unknown>;
  /** Further flags of omp. */
  args?: string[];
  /** Answers a question: with a choice, a text, or for `confirm` a boolean. `undefined`, the default, declines. */
  onDialog?(dialog: Dialog, signal: AbortSignal): DialogAnswer | Promise<DialogAnswer>;
}

export type DialogAnswer = string | boolean | undefined;

export interface PromptOptions {
  images?: ImageContent[];
  /** How to queue the prompt if the agent is working. Without it, that is an error. */
  streamingBehavior?: "steer" | "followUp";
}

export interface AgentSession {
  readonly model: Model | undefined;
  readonly thinkingLevel: ThinkingLevel;
  readonly sessionId: string;
  /** `undefined` for a conversation in memory. */
  readonly sessionFile: string | undefined;
  readonly sessionName: string | undefined;
  readonly isStreaming: boolean;
  readonly messages: readonly AgentMessage[];

  /** Returns the function that ends the subscription. */
  subscribe(listener: (event: AgentSessionEvent) => void): () => void;
  /** Sends a prompt or a slash command. Resolves when the agent has finished, and rejects if its run failed. */
  prompt(text: string, options?: PromptOptions): Promise<void>;
  /** Queues a message for the next step of the run. */
  steer(text: string, images?: ImageContent[]): Promise<void>;
  /** Queues a message for the end of the run. */
  followUp(text: string, images?: ImageContent[]): Promise<void>;
  abort(): Promise<void>;
  /** Resolves when the agent is not working. */
  waitForIdle(): Promise<void>;
  getLastAssistantText(): string | undefined;
  getSessionStats(): Promise<SessionStats>;
  setModel(model: Pick<Model, "provider" | "id">): Promise<void>;
  setThinkingLevel(level: ThinkingLevel): Promise<void>;
  setSessionName(name: string): Promise<void>;
  compact(instructions?: string): Promise<void>;
  newSession(): Promise<void>;
  switchSession(path: string): Promise<void>;
  /** Sends any command of the RPC protocol, and returns its data. */
  request(type: string, fields?: Frame): Promise<Frame | undefined>;
  /** Stops the run, saves the conversation and ends omp. */
  dispose(): Promise<void>;
}

export interface CreateAgentSessionResult {
  session: AgentSession;
  /** Set if the session has no model. */
  modelFallbackMessage?: string;
}

/** Starts omp. What is not given is as for the `omp` command. */
export declare function createAgentSession(options?: CreateAgentSessionOptions): Promise<CreateAgentSessionResult>;
