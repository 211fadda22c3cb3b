//! What the user submits, and what waits for the model's next turn.

use super::Session;
use crate::{Outcome, command};
use anyhow::{Result, bail};
use omp_core::{
    Event, Message, Prompt,
    settings::{FOLLOW_UP_MODE, QueueMode, STEERING_MODE},
};
use std::{collections::VecDeque, path::Path};

const MAX_QUEUED: usize = 1000;

/// When the model gets a prompt that arrives while it works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Before its next request.
    Steer,
    /// When it has finished.
    FollowUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Submitted {
    /// A run has started; it ends with [`Event::AgentEnd`].
    Started,
    Queued,
    /// A command or a hook dealt with it; the model is not asked.
    Handled,
}

#[derive(Default)]
pub(super) struct Queue {
    prompts: VecDeque<(Delivery, Prompt)>,
    /// Messages for the next request. They wait because nothing may come between a call and its result.
    asides: Vec<Message>,
    /// An aside wants an answer.
    awake: bool,
}

impl Session {
    /// Takes what the user typed: runs a slash command, which may open dialogs, or sends a prompt.
    pub async fn submit(&self, prompt: impl Into<Prompt>, delivery: Delivery) -> Result<Submitted> {
        let mut prompt = prompt.into();
        if let Some((name, args)) = command::split(&prompt.text) {
            let find = |name: &str| self.commands().into_iter().find(|command| command.name == name);
            // `/force:write go` is `/force write go`.
            let split =
                || name.split_once(':').and_then(|(name, first)| Some((find(name)?, format!("{first} {args}"))));
            match find(name).map(|command| (command, args.to_owned())).or_else(split) {
                Some((command, args)) => match (command.run)(self.shared(), args.trim_end().to_owned()).await? {
                    Outcome::Done => return Ok(Submitted::Handled),
                    Outcome::Output(text) => {
                        self.emit(Event::CommandOutput { text });
                        return Ok(Submitted::Handled);
                    }
                    Outcome::Send(expanded) => {
                        prompt.text = expanded.text;
                        prompt.attachments.extend(expanded.attachments);
                    }
                },
                None if args.is_empty() && !name.contains('/') && !Path::new(prompt.text.trim()).exists() => {
                    bail!("There is no command /{name}. /help lists the commands.");
                }
                None => {}
            }
        }
        for hook in self.hooks().iter() {
            if !hook.on_input(self, &mut prompt).await? {
                return Ok(Submitted::Handled);
            }
        }
        self.send(prompt, delivery)
    }

    /// Sends a prompt as it is, with no commands or expansion.
    pub fn send(&self, prompt: impl Into<Prompt>, delivery: Delivery) -> Result<Submitted> {
        let prompt = prompt.into();
        if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
            bail!("The prompt is empty.");
        }
        self.require_model()?;
        if let Ok(turn) = self.take_turn() {
            self.start_run(turn, vec![prompt]);
            return Ok(Submitted::Started);
        }
        {
            let waiting = &mut self.state.lock().queue.prompts;
            if waiting.len() >= MAX_QUEUED {
                bail!("{MAX_QUEUED} prompts are waiting already.");
            }
            waiting.push_back((delivery, prompt));
        }
        self.emit(Event::StateChanged);
        // On another thread, the run may have ended since the turn was refused.
        self.run_if_due();
        Ok(Submitted::Queued)
    }

    /// Adds a message to the conversation as soon as that is safe, without asking for an answer.
    pub fn tell(&self, message: Message) {
        self.state.lock().queue.asides.push(message);
        if !self.is_busy() {
            self.deliver_quiet_asides();
        }
    }

    /// Adds a message that the model answers: the run goes on, or one starts.
    pub fn wake(&self, message: Message) {
        {
            let queue = &mut self.state.lock().queue;
            queue.asides.push(message);
            queue.awake = true;
        }
        self.run_if_due();
    }

    /// The prompts that wait, in the order in which they were sent.
    pub fn queued(&self) -> Vec<(Delivery, Prompt)> {
        self.state.lock().queue.prompts.iter().cloned().collect()
    }

    /// Takes back every waiting prompt.
    pub fn take_queued(&self) -> Vec<Prompt> {
        let taken = std::mem::take(&mut self.state.lock().queue.prompts);
        self.emit(Event::StateChanged);
        taken.into_iter().map(|(_, prompt)| prompt).collect()
    }

    /// Whether a prompt or a message waits for the model.
    pub fn has_work(&self) -> bool {
        let queue = &self.state.lock().queue;
        queue.awake || !queue.prompts.is_empty()
    }

    /// The prompts for the next turn: steering first, and follow-ups only once the model has `finished`.
    pub(crate) fn take_due_prompts(&self, finished: bool) -> Vec<Prompt> {
        let (mut due, settings) = (Vec::new(), &self.config().settings);
        let kinds = [(Delivery::Steer, &STEERING_MODE), (Delivery::FollowUp, &FOLLOW_UP_MODE)];
        for (kind, mode) in kinds.into_iter().take(1 + usize::from(finished)) {
            let waiting = &mut self.state.lock().queue.prompts;
            while let Some(index) = waiting.iter().position(|(delivery, _)| *delivery == kind)
                && (due.is_empty() || settings.get(mode) == QueueMode::All)
            {
                due.extend(waiting.remove(index).map(|(_, prompt)| prompt));
            }
            if !due.is_empty() {
                self.emit(Event::StateChanged);
                break;
            }
        }
        due
    }

    pub(crate) fn deliver_asides(&self) {
        self.state.lock().queue.awake = false;
        self.deliver_quiet_asides();
    }

    /// Logs the waiting messages but leaves their wish for an answer standing.
    pub(super) fn deliver_quiet_asides(&self) {
        let asides = std::mem::take(&mut self.state.lock().queue.asides);
        asides.into_iter().for_each(|message| drop(self.add_message(message)));
    }

    pub(super) fn forget_asides(&self) {
        let queue = &mut self.state.lock().queue;
        (queue.asides, queue.awake) = (Vec::new(), false);
    }
}
