use crate::{ThinkingLevel, settings::definition::settings};
use std::collections::BTreeMap;

settings! {
    MODEL_ROLES: BTreeMap<String, String> = "modelRoles", Record, "{}", Trusted,
        "The model for each role (default, smol, slow, plan, or your own), as `provider/id[:thinking]`";
    DEFAULT_THINKING_LEVEL: ThinkingLevel = "defaultThinkingLevel", Choice(&ThinkingLevel::NAMES), r#""high""#, Anywhere,
        "How much a reasoning model thinks, unless its selector says otherwise";
    RETRY_ENABLED: bool = "retry.enabled", Boolean, "true", Anywhere, "Retry a request that failed for a passing reason";
}
