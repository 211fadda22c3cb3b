use crate::settings::definition::settings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryBackend {
    Off,
    Local,
    Hindsight,
    Mnemopi,
}

/// Which projects share memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryScoping {
    Global,
    PerProject,
    /// A project writes for itself, and also reads what belongs to no project.
    PerProjectTagged,
}

const BACKENDS: &[&str] = &["off", "local", "hindsight", "mnemopi"];
const SCOPINGS: &[&str] = &["global", "per-project", "per-project-tagged"];

settings! {
    MEMORY_BACKEND: MemoryBackend = "memory.backend", Choice(BACKENDS), r#""off""#, Trusted,
        "Where memories are kept from one session to the next";
    MEMORIES_ENABLED: bool = "memories.enabled", Boolean, "false", Trusted,
        "The older way to choose the local backend; `memory.backend` wins";
    MEMORIES_MAX_AGE_DAYS: u32 = "memories.maxRolloutAgeDays", Number, "30", Trusted,
        "Sessions older than this are not distilled";
    MEMORIES_MIN_IDLE_HOURS: u32 = "memories.minRolloutIdleHours", Number, "12", Trusted,
        "Hours for which a session must rest before it is distilled";
    MEMORIES_PER_START: usize = "memories.maxRolloutsPerStartup", Number, "8", Trusted,
        "Sessions distilled at most in one start, at one request each";
    MEMORIES_TOKEN_LIMIT: usize = "memories.summaryInjectionTokenLimit", Number, "5000", Trusted,
        "Tokens of local memory that a session starts with";
    HINDSIGHT_API_URL: String = "hindsight.apiUrl", Text, r#""http://localhost:8888""#, Trusted,
        "The Hindsight server";
    HINDSIGHT_API_TOKEN: Option<String> = "hindsight.apiToken", Text, "null", Trusted,
        "Its token, a variable's name or a `!command`";
    HINDSIGHT_BANK_ID: Option<String> = "hindsight.bankId", Text, "null", Trusted,
        "The bank's name; by default `omp`";
    HINDSIGHT_SCOPING: MemoryScoping = "hindsight.scoping", Choice(SCOPINGS), r#""per-project-tagged""#, Trusted,
        "Which projects share Hindsight memories";
    HINDSIGHT_AUTO_RECALL: bool = "hindsight.autoRecall", Boolean, "true", Trusted,
        "Recall for a session's first prompt, and after a compaction";
    HINDSIGHT_AUTO_RETAIN: bool = "hindsight.autoRetain", Boolean, "true", Trusted,
        "Send prompts and final answers to Hindsight";
    HINDSIGHT_RETAIN_EVERY: usize = "hindsight.retainEveryNTurns", Number, "3", Trusted,
        "Prompts that are sent together";
    HINDSIGHT_RECALL_BUDGET: String = "hindsight.recallBudget", Choice(&["low", "mid", "high"]), r#""mid""#, Trusted,
        "How hard the server searches";
    HINDSIGHT_RECALL_MAX_TOKENS: u32 = "hindsight.recallMaxTokens", Number, "1024", Trusted,
        "Tokens that one recall may return";
    MNEMOPI_DB_PATH: Option<String> = "mnemopi.dbPath", Text, "null", Trusted,
        "The shared database of Oh My Pi; omp keeps its own beside it";
    MNEMOPI_BANK: Option<String> = "mnemopi.bank", Text, "null", Trusted,
        "The shared bank's name; by default `default`";
    MNEMOPI_SCOPING: MemoryScoping = "mnemopi.scoping", Choice(SCOPINGS), r#""per-project""#, Trusted,
        "Which projects share Mnemopi memories";
    MNEMOPI_AUTO_RECALL: bool = "mnemopi.autoRecall", Boolean, "true", Trusted,
        "Recall for a session's first prompt, and after a compaction";
    MNEMOPI_AUTO_RETAIN: bool = "mnemopi.autoRetain", Boolean, "true", Trusted,
        "Store prompts and final answers";
    MNEMOPI_RETAIN_EVERY: usize = "mnemopi.retainEveryNTurns", Number, "4", Trusted,
        "Prompts that are stored together";
    MNEMOPI_RECALL_LIMIT: u16 = "mnemopi.recallLimit", Number, "8", Trusted,
        "Memories that one recall may return";
    MNEMOPI_NO_EMBEDDINGS: bool = "mnemopi.noEmbeddings", Boolean, "false", Trusted,
        "Recall by words alone, even with an embedding endpoint";
    MNEMOPI_EMBEDDING_URL: Option<String> = "mnemopi.embeddingApiUrl", Text, "null", Trusted,
        "An OpenAI-compatible endpoint, to recall by meaning too";
    MNEMOPI_EMBEDDING_KEY: Option<String> = "mnemopi.embeddingApiKey", Text, "null", Trusted,
        "Its key, a variable's name or a `!command`";
    MNEMOPI_EMBEDDING_MODEL: String = "mnemopi.embeddingModel", Text, r#""text-embedding-3-small""#, Trusted,
        "The embedding model";
}
