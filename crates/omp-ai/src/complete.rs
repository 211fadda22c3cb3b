//! The one exit to providers, and its one layer of retries.

use crate::{
    Models, Observer, Progress, Reply, Request,
    auth::Access,
    fallback::Chain,
    fault::{Cause, Fault},
    history,
};
use omp_core::{AssistantMessage, Content, StopReason, id, settings};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// A server that has never answered is more likely off or misspelt than briefly away.
const RETRIES_BEFORE_FIRST_CONTACT: u32 = 2;

/// How long a spent or refused key is asked last, unless the provider says.
const KEY_REST: Duration = Duration::from_secs(30 * 60);
const MAX_ROTATIONS: usize = 32;

/// The state of one request across its attempts.
struct Recovery {
    retries: u32,
    image_budget: usize,
    chain: Option<Chain>,
    /// Whether a refused key has been fetched anew.
    renewed: bool,
    rotations: usize,
}

impl Models {
    /// Sends a request and streams its reply, retrying and falling back as the settings allow.
    pub async fn complete(
        &self,
        mut request: Request,
        observer: &mut dyn Observer,
        cancel: &CancellationToken,
    ) -> Reply {
        request.messages = request.messages.iter().filter_map(|message| message.for_model()).collect();
        let route = |request: &Request| (request.session_id.clone(), request.model.provider.clone());
        let image_budget = self.image_budgets.lock().get(&route(&request)).copied().unwrap_or(history::IMAGE_BUDGET);
        let mut recovery = Recovery { retries: 0, image_budget, chain: None, renewed: false, rotations: 0 };
        let mut was_too_large = false;
        loop {
            let attempt = self.attempt(&mut request, recovery.image_budget, observer, cancel).await;
            let mut message = attempt.message;
            let Some(fault) = attempt.fault else {
                if was_too_large {
                    self.image_budgets.lock().insert(route(&request), recovery.image_budget);
                }
                return Reply { message, failure: None };
            };
            was_too_large |= fault.cause == Cause::TooLarge;
            let provider = &request.model.provider;
            let advice = if fault.cause == Cause::Auth { attempt.access.advice(provider) } else { String::new() };
            let error = self.config.secrets.mask(&format!("{provider}: {fault}{advice}")).into_owned();
            message.content.retain(|block| !matches!(block, Content::ToolCall(_)));
            (message.stop_reason, message.error_message) = (StopReason::Error, Some(error.clone()));

            let delay = match cancel
                .run_until_cancelled(self.change_key(provider, &attempt.access, &fault, &mut recovery))
                .await
            {
                Some(false) => self.retry_delay(&request, &fault, &mut recovery),
                _ => Some(Duration::ZERO),
            };
            let mut fallback = None;
            if delay.is_none() && !matches!(fault.cause, Cause::Overflow | Cause::TooLarge) {
                let chain = recovery.chain.get_or_insert_with(|| Chain::of(self, &request));
                fallback = cancel.run_until_cancelled(chain.next(self)).await.flatten();
            }
            if delay.is_none() && fallback.is_none() {
                if let Some(wait) = fault.retry_after {
                    message.error_message = Some(format!(
                        "{error} (try again in {:#})",
                        jiff::SignedDuration::from_secs(wait.as_secs() as i64)
                    ));
                }
                return Reply { message, failure: Some(fault.failure()) };
            }
            let aborted = AssistantMessage {
                api: message.api.clone(),
                provider: message.provider.clone(),
                model: message.model.clone(),
                ..Default::default()
            };
            let (delay, failed) = (delay.unwrap_or_default(), attempt.started.then_some(message));
            let attempt = recovery.retries.max(1);
            let max_attempts = self.max_retries(provider, &fault).max(attempt);
            observer.on(Progress::Retrying { failed, attempt, max_attempts, delay, error: error.clone() }).await;
            if let Some(to) = fallback {
                (request.model, request.thinking) = (to.model.clone(), to.thinking.unwrap_or(request.thinking));
                (recovery.retries, recovery.renewed) = (0, false);
                observer.on(Progress::FellBack { to, error }).await;
            }
            if cancel.run_until_cancelled(tokio::time::sleep(delay)).await.is_none() {
                let message = AssistantMessage { stop_reason: StopReason::Aborted, timestamp: id::now_ms(), ..aborted };
                return Reply { message, failure: None };
            }
        }
    }

    /// Whether there is a renewed or another key to try at once.
    async fn change_key(&self, provider: &str, access: &Access, fault: &Fault, recovery: &mut Recovery) -> bool {
        let rest = match fault.cause {
            Cause::Auth
                if access.credential.is_some()
                    && !std::mem::replace(&mut recovery.renewed, true)
                    && self.renew(access).await =>
            {
                return true;
            }
            Cause::Auth | Cause::Quota => KEY_REST,
            Cause::RateLimit => MAX_BACKOFF,
            _ => return false,
        };
        let Some(source) = access.source.as_ref().filter(|_| recovery.rotations < MAX_ROTATIONS) else { return false };
        recovery.rotations += 1;
        self.rotate(provider, source, fault.retry_after.unwrap_or(rest), fault.cause == Cause::Quota).await
    }

    /// How often the same request may be sent again after this fault.
    fn max_retries(&self, provider: &str, fault: &Fault) -> u32 {
        let settings = &self.config.settings;
        let useful = match fault.cause {
            _ if !settings.get(&settings::RETRY_ENABLED) => 0,
            Cause::Unreachable if !self.reached.lock().contains(provider) => RETRIES_BEFORE_FIRST_CONTACT,
            Cause::Passing | Cause::Unreachable | Cause::RateLimit => u32::MAX,
            Cause::Quota if fault.retry_after.is_some() => u32::MAX,
            _ => 0,
        };
        useful.min(settings.get(&settings::RETRY_MAX_RETRIES))
    }

    /// How long to wait before asking the same model again; `None` if that is of no use.
    fn retry_delay(&self, request: &Request, fault: &Fault, recovery: &mut Recovery) -> Option<Duration> {
        // An image that is refused would otherwise fail every later request too.
        if fault.cause == Cause::TooLarge
            || (fault.cause == Cause::Refused && fault.message.to_lowercase().contains("image"))
        {
            return shrink_images(request, &mut recovery.image_budget).then_some(Duration::ZERO);
        }
        if recovery.retries >= self.max_retries(&request.model.provider, fault) {
            return None;
        }
        let settings = &self.config.settings;
        let base = Duration::from_millis(settings.get(&settings::RETRY_BASE_DELAY));
        let backoff = base.saturating_mul(1 << recovery.retries.min(16)).min(MAX_BACKOFF.max(base));
        // Agents that failed together must not all come back together.
        let jitter = f64::from(u8::from_str_radix(&id::random_hex(1), 16).unwrap_or_default()) / 1024.0;
        let longest = u64::try_from(settings.get(&settings::RETRY_MAX_DELAY)).ok().filter(|ms| *ms > 0);
        if fault.retry_after.zip(longest).is_some_and(|(wait, longest)| wait > Duration::from_millis(longest)) {
            return None;
        }
        recovery.retries += 1;
        Some(backoff.mul_f64(1.0 - jitter).max(fault.retry_after.unwrap_or_default()))
    }
}

/// Lowers the budget to half of what the images took. False if there are none left to drop.
fn shrink_images(request: &Request, budget: &mut usize) -> bool {
    let turns = history::repair(&request.messages, &request.model, *budget);
    let (_, sent) = crate::wire::size_of(&turns);
    *budget = sent / 2;
    sent > 0
}
