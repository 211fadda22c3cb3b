//! Cuts a reply short when it sets off a rule, shows the model the rule, and has it try again.

use crate::{Hook, Session, Verdict};
use async_trait::async_trait;
use omp_ai::Reply;
use omp_core::{
    AssistantMessage, Level, Message, StreamEvent,
    settings::{self, RuleContext, RuleInterrupt, RuleRepeat},
};
use omp_discovery::{
    Rule,
    stream_rules::{AstMatcher, Watcher},
};
use omp_session::Body;
use parking_lot::Mutex;
use std::{collections::HashMap, sync::Arc};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct StreamRules(Mutex<State>);

#[derive(Default)]
struct State {
    rules: Vec<Rule>,
    matcher: Option<AstMatcher>,
    watcher: Option<Watcher>,
    /// The tool of each call in the reply, by its place.
    tools: HashMap<usize, String>,
    fired: Vec<Rule>,
    cut: bool,
    turns: u64,
    /// The turn in which each rule last fired in this run of omp.
    fired_at: HashMap<String, u64>,
}

impl StreamRules {
    /// `matcher` judges their `astCondition`s.
    pub fn set_rules(&self, rules: Vec<Rule>, matcher: AstMatcher) {
        let mut state = self.0.lock();
        (state.rules, state.matcher) = (rules, Some(matcher));
    }
}

impl State {
    fn start(&mut self, session: &Session) {
        let settings = &session.config().settings;
        let gap = (settings.get(&settings::TTSR_REPEAT_MODE) == RuleRepeat::AfterGap)
            .then(|| settings.get(&settings::TTSR_REPEAT_GAP).max(1));
        let spent = session.with_log(|log| log.branch().fired_rules.clone());
        let has_rested =
            |rule: &Rule| gap.is_some_and(|gap| self.turns - self.fired_at.get(&rule.name).unwrap_or(&0) >= gap);
        let armed: Vec<_> =
            self.rules.iter().filter(|rule| !spent.contains(&rule.name) || has_rested(rule)).cloned().collect();
        let matcher = self.matcher.filter(|_| settings.get(&settings::TTSR_ENABLED) && !armed.is_empty());
        self.watcher = matcher.map(|matcher| Watcher::new(&armed).with_ast_matcher(matcher));
        (self.tools, self.fired, self.cut) = Default::default();
    }

    fn note(&mut self, session: &Session, rules: Vec<Rule>, in_tool: bool) {
        for rule in rules {
            self.cut |=
                match rule.interrupt.unwrap_or_else(|| session.config().settings.get(&settings::TTSR_INTERRUPT_MODE)) {
                    RuleInterrupt::Always => true,
                    RuleInterrupt::ProseOnly => !in_tool,
                    RuleInterrupt::ToolOnly => in_tool,
                    RuleInterrupt::Never => false,
                };
            self.fired.push(rule);
        }
    }
}

#[async_trait]
impl Hook for StreamRules {
    fn on_stream(&self, session: &Session, event: Option<&StreamEvent>) -> bool {
        let state = &mut *self.0.lock();
        let Some(event) = event else {
            if !state.rules.is_empty() {
                state.start(session);
            }
            return false;
        };
        let Some(watcher) = &mut state.watcher else { return false };
        let (rules, in_tool) = match event {
            StreamEvent::TextDelta { content_index, delta } => (watcher.text(*content_index, delta), false),
            StreamEvent::ThinkingDelta { content_index, delta } => (watcher.thinking(*content_index, delta), false),
            StreamEvent::TextEnd { content_index, .. } | StreamEvent::ThinkingEnd { content_index, .. } => {
                (watcher.end(*content_index), false)
            }
            StreamEvent::ToolcallStart { content_index, name, .. } => {
                state.tools.insert(*content_index, name.clone());
                return false;
            }
            StreamEvent::ToolcallDelta { content_index, delta } => {
                (watcher.tool(*content_index, state.tools.get(content_index).map_or("", String::as_str), delta), true)
            }
            // Judged once more as it will run: some servers send no deltas, and the dispatcher hides the tool's name.
            StreamEvent::ToolcallEnd { content_index, tool_call } => {
                let ((name, args), mut rules) = (crate::gate::unwrap_dispatch(tool_call), watcher.end(*content_index));
                let name = session.find_tool(&name).map_or(name, |tool| tool.name().to_owned());
                rules.extend(watcher.tool(*content_index, &name, &args.to_string()));
                rules.extend(watcher.end(*content_index));
                (rules, true)
            }
            _ => return false,
        };
        state.note(session, rules, in_tool);
        state.cut
    }

    async fn on_reply(&self, session: &Session, reply: &Reply, _: &CancellationToken) -> Verdict {
        let (fired, cut) = {
            let state = &mut *self.0.lock();
            let last = state.watcher.take().map(|mut watcher| watcher.finish()).unwrap_or_default();
            state.note(session, last, false);
            state.fired_at.extend(state.fired.iter().map(|rule| (rule.name.clone(), state.turns)));
            (std::mem::take(&mut state.fired), std::mem::take(&mut state.cut))
        };
        if fired.is_empty() {
            return Verdict::Keep;
        }
        let names: Vec<_> = fired.iter().map(|rule| rule.name.clone()).collect();
        session.notify(
            Level::Info,
            format!("Rule {}: {}", if cut { "stopped the reply" } else { "matched" }, names.join(", ")),
        );
        session.record(Body::TtsrInjection { injected_rules: names });
        if cut && session.config().settings.get(&settings::TTSR_CONTEXT_MODE) == RuleContext::Keep {
            let content = reply.message.content.iter().filter(|block| block.as_text().is_some()).cloned().collect();
            let kept = AssistantMessage {
                content,
                usage: Default::default(),
                stop_reason: Default::default(),
                ..reply.message.clone()
            };
            session.tell(Message::Assistant(kept));
        }
        let lead = if cut {
            "Your reply was stopped, and none of its calls ran, because it broke"
        } else {
            "Your last reply broke"
        };
        for rule in fired {
            session.wake(Message::reminder(
                "ttsr-injection",
                format_args!("{lead} the user's rule \"{}\". Follow it:\n\n{}", rule.name, rule.body.trim()),
            ));
        }
        if cut { Verdict::Retry } else { Verdict::Keep }
    }

    async fn after_turn(&self, _: &Session, _: &AssistantMessage, _: &[Arc<Message>]) -> anyhow::Result<bool> {
        self.0.lock().turns += 1;
        Ok(true)
    }
}
