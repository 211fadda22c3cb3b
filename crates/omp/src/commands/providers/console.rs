//! Questions on standard error, answered on standard input.

use crate::exit::inert;
use async_trait::async_trait;
use omp_core::{
    Ui,
    ui::{Input, Select, Selection},
};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use std::io::{IsTerminal, Write, stderr, stdin};

pub struct Console;

/// Hides what is typed until it is dropped.
struct Hidden(Termios);

impl Hidden {
    fn start() -> Option<Self> {
        let usual = termios::tcgetattr(stdin()).ok()?;
        let mut silent = usual.clone();
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        termios::tcsetattr(stdin(), OptionalActions::Now, &silent).ok().map(|()| Self(usual))
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

#[async_trait]
impl Ui for Console {
    fn is_interactive(&self) -> bool {
        stdin().is_terminal()
    }

    /// A choice is named by its number or its label. Anything else is asked again, or from a pipe is no answer.
    async fn select(&self, select: Select) -> Option<Selection> {
        let rows = select
            .choices
            .iter()
            .zip(1..)
            .map(|(choice, number)| format!("\n{number:>3}  {:<24}{}", choice.label, choice.description));
        let mut title = select.title.clone() + &rows.collect::<String>();
        loop {
            let answer = self.input(Input::new(title)).await.filter(|answer| !answer.trim().is_empty())?;
            let mut numbered = select.choices.iter().zip(1..);
            match numbered.position(|(choice, number)| {
                answer.trim().parse() == Ok(number) || choice.label.eq_ignore_ascii_case(answer.trim())
            }) {
                Some(index) => return Some(Selection { picked: vec![index], action: None }),
                None if self.is_interactive() => title = "Give a number or a name from the list".to_owned(),
                None => return None,
            }
        }
    }

    async fn input(&self, input: Input) -> Option<String> {
        let _hidden = input.secret.then(Hidden::start);
        write!(stderr(), "{}\n{}", inert(&input.title), if self.is_interactive() { "> " } else { "" }).ok()?;
        tokio::task::spawn_blocking(|| stdin().lines().next()?.ok()).await.ok()?
    }
}
