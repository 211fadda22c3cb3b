//! Ways of working that the user switches on. Each tells the model by a message, so the prompt cache holds.

mod force;
mod goal;
mod plan;
mod repeat;

pub use plan::{is_planning, plan_if_usual, set_planning};

use crate::{Hook, Session};
use std::sync::Arc;

/// Adds `/plan`, `/goal`, `/loop` and `/force`. Plan mode refuses calls, so this comes before approvals.
pub fn attach(session: &Session) {
    session.add_hook(plan::Plan::restored(session));
    session.add_hook(goal::Goal::restored(session));
    session.add_hook(Arc::new(repeat::Repeat::default()));
    session.add_hook(Arc::new(force::Force::default()));
    session.set_commands("modes", vec![plan::command(), goal::command(), repeat::command(), force::command()]);
}

fn mode<T: Hook>(session: &Session) -> Arc<T> {
    session.feature().expect("a mode's command is attached with its hook")
}

/// The first word in lower case, and the rest.
fn first_word(args: &str) -> (String, &str) {
    let (word, rest) = args.split_once(char::is_whitespace).unwrap_or((args, ""));
    (word.to_lowercase(), rest.trim())
}
