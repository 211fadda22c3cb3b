//! `/loop`: sends one prompt again each time the model has finished.

use super::{first_word, mode};
use crate::{Delivery, Hook, Outcome, Prompt, Session, SlashCommand};
use anyhow::ensure;
use async_trait::async_trait;
use omp_core::{Level, text};
use parking_lot::Mutex;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(super) struct Repeat(Mutex<Option<Looping>>);

#[derive(Default)]
struct Looping {
    rounds: Option<u64>,
    duration: Option<Duration>,
    /// The prompt and when it was first sent.
    started: Option<(Prompt, Instant)>,
    round: u64,
}

pub(super) fn command() -> SlashCommand {
    SlashCommand::new(
        "loop",
        "[N|30m|2h] [prompt]",
        "Repeat a prompt, N times or for a while",
        |session, args| async move {
            let (repeat, (word, rest)) = (mode::<Repeat>(&session), first_word(&args));
            if args == "off" || (args.is_empty() && repeat.0.lock().is_some()) {
                repeat.set(&session, None);
                return Outcome::output("The loop is off.");
            }
            let (mut looping, mut prompt) = (Looping::default(), rest);
            let (unit, after_unit) = first_word(rest);
            match word.parse::<i64>() {
                // In `/loop 3 second thoughts`, a unit in the singular does not fit the number.
                Ok(count)
                    if (count == 1 || unit.ends_with('s') || unit == "min")
                        && let Ok(duration) = text::parse_duration(&format!("{word} {unit}"))
                        && !unit.is_empty() =>
                {
                    (looping.duration, prompt) = (Some(duration), after_unit);
                }
                Ok(rounds) => {
                    ensure!(rounds > 0, "The number of rounds must be at least 1.");
                    looping.rounds = Some(rounds.unsigned_abs());
                }
                Err(_) if word.starts_with(|c: char| c.is_ascii_digit()) => {
                    looping.duration = Some(text::parse_duration(&word)?)
                }
                Err(_) => prompt = &args,
            }
            repeat.set(&session, Some(looping));
            match prompt {
                "" => Outcome::output("Your next prompt will be repeated. Interrupting, or /loop, ends that."),
                prompt => Ok(Outcome::Send(prompt.into())),
            }
        },
    )
}

impl Repeat {
    fn set(&self, session: &Session, looping: Option<Looping>) {
        let badge = |looping: &Looping| {
            format!("loop {}{}", looping.round, looping.rounds.map_or(String::new(), |rounds| format!("/{rounds}")))
        };
        session.set_badge("loop", looping.as_ref().map(badge));
        *self.0.lock() = looping;
    }
}

#[async_trait]
impl Hook for Repeat {
    async fn on_prompt(&self, session: &Session, prompt: &Prompt, _: &str, _: &CancellationToken) {
        let waiting = self.0.lock().take_if(|looping| looping.started.is_none());
        if let Some(looping) = waiting {
            self.set(session, Some(Looping { started: Some((prompt.clone(), Instant::now())), round: 1, ..looping }));
        }
    }

    async fn on_idle(&self, session: &Session, _: &CancellationToken) {
        // A round ends only when its subagents have reported.
        let looping = self.0.lock().take_if(|looping| looping.started.is_some() && !session.is_held());
        let Some(Looping { started: Some((prompt, since)), rounds, duration, round }) = looping else { return };
        let goes_on =
            rounds.is_none_or(|rounds| round < rounds) && duration.is_none_or(|duration| since.elapsed() < duration);
        if goes_on && session.send(prompt.clone(), Delivery::FollowUp).is_ok() {
            return self
                .set(session, Some(Looping { started: Some((prompt, since)), rounds, duration, round: round + 1 }));
        }
        self.set(session, None);
        session.notify(Level::Info, format!("The loop ended after {}.", text::count(round as usize, "round")));
    }

    async fn after_run(&self, session: &Session, completed: bool) {
        if !completed {
            self.on_switch(session).await;
        }
    }

    async fn on_switch(&self, session: &Session) {
        if self.0.lock().is_some() {
            self.set(session, None);
        }
    }
}
