//! Has every stored credential masked before a tool can print one, not only those of the provider in use.

use anyhow::Result;
use async_trait::async_trait;
use omp_agent::{Call, Hook, Session};
use tokio::sync::OnceCell;

#[derive(Default)]
pub(crate) struct StoredSecrets(OnceCell<()>);

impl StoredSecrets {
    pub async fn learn(&self, session: &Session) {
        // Reading them tells the masker. A store that cannot be read is reported when a key from it is needed.
        self.0.get_or_init(|| async { drop(session.models().stored().await) }).await;
    }
}

#[async_trait]
impl Hook for StoredSecrets {
    async fn before_tool(&self, session: &Session, _: &mut Call) -> Result<()> {
        self.learn(session).await;
        Ok(())
    }
}
