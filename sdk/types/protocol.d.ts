/** The data that omp sends. */

export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export interface Model {
  provider: string;
  id: string;
  name: string;
  reasoning: boolean;
  contextWindow: number;
  maxTokens: number;
}

export interface TextContent {
  type: "text";
  text: string;
}

export interface ImageContent {
  type: "image";
  /** Base64. */
  data: string;
  mimeType: string;
}

export interface ThinkingContent {
  type: "thinking";
  thinking: string;
}

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}

export interface ToolResult {
  content: (TextContent | ImageContent)[];
  details?: unknown;
  isError?: boolean;
}

export interface TokenCounts {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextContent | ThinkingContent | ToolCall)[];
  provider: string;
  model: string;
  usage: TokenCounts & { cost: TokenCounts & { total: number } };
  stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
  errorMessage?: string;
}

export type AgentMessage =
  | AssistantMessage
  | { role: "user"; content: string | (TextContent | ImageContent)[] }
  | ({ role: "toolResult"; toolCallId: string; toolName: string } & ToolResult)
  | {
      role: "developer" | "custom" | "bashExecution" | "fileMention" | "branchSummary" | "compactionSummary";
      [field: string]: unknown;
    };

export type AssistantMessageEvent = { contentIndex: number; partial: AssistantMessage } & (
  | { type: "text_start" | "thinking_start" | "toolcall_start" }
  | { type: "text_delta" | "thinking_delta" | "toolcall_delta"; delta: string }
  | { type: "text_end" | "thinking_end"; content: string }
  | { type: "toolcall_end"; toolCall: ToolCall }
);

interface OfCall {
  toolCallId: string;
  toolName: string;
}

export type AgentSessionEvent =
  | { type: "agent_start" | "turn_start" }
  | { type: "agent_end"; messages: AgentMessage[]; error?: string; isTerminal?: boolean }
  | { type: "turn_end"; message: AgentMessage; toolResults: AgentMessage[] }
  | { type: "message_start" | "message_end"; message: AgentMessage }
  | { type: "message_update"; message: AssistantMessage; assistantMessageEvent: AssistantMessageEvent }
  | ({ type: "tool_execution_start"; args: Record<string, unknown> } & OfCall)
  | ({ type: "tool_execution_update"; partialResult: ToolResult } & OfCall)
  | ({ type: "tool_execution_end"; result: ToolResult; isError: boolean } & OfCall)
  | { type: "command_output"; text: string }
  | { type: "notice"; level: "info" | "warning" | "error"; message: string }
  | {
      type:
        | "auto_compaction_start"
        | "auto_compaction_end"
        | "auto_retry_start"
        | "auto_retry_end"
        | "model_changed"
        | "thinking_level_changed"
        | "available_commands_update"
        | "session_info_update"
        | "extension_ui_request"
        | "extension_error";
      [field: string]: unknown;
    };

export interface SessionState {
  model?: Model;
  thinkingLevel: ThinkingLevel;
  isStreaming: boolean;
  sessionId: string;
  sessionFile?: string;
  sessionName?: string;
  messageCount: number;
}

export interface SessionStats {
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  totalMessages: number;
  tokens: TokenCounts & { total: number };
  /** In US dollars. */
  cost: number;
}

/** A question from an approval, a slash command or an extension. */
export interface Dialog {
  method: "select" | "confirm" | "input" | "editor";
  title: string;
  /** The body of a `confirm`. */
  message?: string;
  /** The choices of a `select`. */
  options?: string[];
}

/** Any line of the RPC protocol. */
// biome-ignore lint/suspicious/noExplicitAny: the fields depend on the type
export type Frame = Record<string, any>;
