//! Decides for each tool call whether it runs, is put to the user, or is refused.

use super::{only_reads, protected};
use crate::{Call, Hook, Outcome, Session, SlashCommand, commands::dialogs};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{
    Level, Workspace,
    files::FileDiff,
    fs::real_path,
    settings::{APPROVAL_MODE, ApprovalMode, BASH_PATTERNS, CommandPattern, Policy, TOOL_APPROVAL},
    text,
    tool::{Access, Tier},
    ui::{Approval, ApprovalRequest, Choice, Select},
};
use omp_guard::{Place, Script};
use parking_lot::Mutex;
use serde_json::json;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Tools that run code which `bash.patterns` cannot see into.
const SHELLS_IN_DISGUISE: [&str; 2] = ["eval", "debug"];
const REFUSED: &str = "The user refused this call. Do not work around it; go on without it, or ask what they want.";

/// One instance serves a session and its subagents, so that they share what the user has allowed.
#[derive(Default)]
pub struct Approvals {
    granted: Mutex<Vec<Grant>>,
    refused: Mutex<Vec<Grant>>,
    /// One question at a time; the answer to one may settle the next.
    asking: tokio::sync::Mutex<()>,
}

/// What the user can allow beyond the one call.
#[derive(Clone, PartialEq)]
enum Grant {
    Tool(String),
    Patterns(Vec<String>),
    Command(String),
}

enum Ruling {
    Run,
    Refuse(String),
    /// The mode asks for this tier.
    Ask(Grant),
    /// This very call is in question, for the reason given.
    Confirm(String),
}

fn allowing(patterns: &[String]) -> Vec<CommandPattern> {
    patterns.iter().map(|pattern| CommandPattern { pattern: pattern.clone(), approval: Policy::Allow }).collect()
}

/// Why a call needs the user's word in every mode but `yolo`.
async fn find_hazard(workspace: &Arc<Workspace>, access: &Access, script: Option<&Script>) -> Option<String> {
    let Some(script) = script.filter(|script| !script.is_read_only()).cloned() else {
        return (!access.writes.is_empty()).then(|| hazard(workspace, access, None))?;
    };
    // Judging a command may take a walk of what it deletes, or a question to git.
    let (workspace, access) = (workspace.clone(), access.clone());
    let judged = tokio::task::spawn_blocking(move || hazard(&workspace, &access, Some(&script))).await;
    judged.unwrap_or_else(|error| Some(format!("The command could not be checked: {error}")))
}

fn hazard(workspace: &Workspace, access: &Access, script: Option<&Script>) -> Option<String> {
    let roots = workspace.roots();
    let mut targets: Vec<_> = access.writes.iter().map(|path| (path.clone(), real_path(path))).collect();
    if let Some((script, (_, cwd))) = script.zip(access.shell.as_ref()) {
        let (danger, written) = at_place(workspace, &roots, cwd, |place| (script.danger(place), script.targets(place)));
        if danger.is_some() {
            return danger;
        }
        targets.extend(written.into_iter().map(|target| (target.named, target.real)));
    }
    let escape = || targets.iter().find_map(|(named, real)| protected::escape(workspace, &roots, named, real));
    targets.iter().find_map(|(named, _)| protected::reason(workspace, named)).or_else(escape)
}

/// Whether a call is known to write or delete a file.
fn changes_files(workspace: &Workspace, access: &Access, script: Option<&Script>) -> bool {
    let names_a_target = |(script, (_, cwd)): (&Script, &(String, PathBuf))| {
        let targets = at_place(workspace, &workspace.roots(), cwd, |place| script.targets(place));
        targets.iter().any(|target| !target.named.starts_with("/dev"))
    };
    !access.writes.is_empty() || script.zip(access.shell.as_ref()).is_some_and(names_a_target)
}

/// Looks at a command as it would run in `cwd`.
pub(super) fn at_place<T>(workspace: &Workspace, roots: &[PathBuf], cwd: &Path, look: impl FnOnce(&Place) -> T) -> T {
    let env = |name: &str| workspace.config.env.real(name).map(str::to_owned);
    look(&Place { cwd, home: &workspace.config.paths.home, roots, env: &env })
}

impl Approvals {
    async fn rule(&self, workspace: &Arc<Workspace>, name: &str, access: &Access) -> Ruling {
        let settings = &workspace.config.settings;
        let (mode, policies, patterns) =
            (settings.get(&APPROVAL_MODE), settings.get(&TOOL_APPROVAL), settings.get(&BASH_PATTERNS));
        let policy_of =
            |name| policies.iter().find(|(tool, _)| tool.eq_ignore_ascii_case(name)).map(|(_, policy)| *policy);
        let policy = policy_of(name);
        if policy == Some(Policy::Deny) {
            return Ruling::Refuse(format!("The user's settings do not allow the `{name}` tool."));
        }
        let is_denied = |tool| policy_of(tool) == Some(Policy::Deny);
        if name == "edit" && is_denied("write") && access.writes.iter().any(|path| !path.exists()) {
            return Ruling::Refuse("The user's settings do not allow new files.".to_owned());
        }
        // Denying one of the two picks a tool. Denying both says that files are to stay as they are.
        let locks_files = is_denied("write") && is_denied("edit") && policy != Some(Policy::Allow);
        let restricts_commands = locks_files || patterns.iter().any(|rule| rule.approval != Policy::Allow);
        let script = match access.shell.as_ref().map(|(command, _)| Script::parse(command)).transpose() {
            Ok(script) => script,
            Err(_) if mode == ApprovalMode::Yolo && !restricts_commands => None,
            Err(error) => return Ruling::Confirm(format!("The command could not be checked: {error:#}")),
        };
        let by_pattern = script.as_ref().and_then(|script| script.policy(&patterns));
        if by_pattern == Some(Policy::Deny) {
            return Ruling::Refuse("The user's settings (bash.patterns) do not allow this command.".to_owned());
        }
        if locks_files && changes_files(workspace, access, script.as_ref()) {
            return Ruling::Refuse("The user's settings do not allow changes to files.".to_owned());
        }
        if mode != ApprovalMode::Yolo
            && let Some(reason) = find_hazard(workspace, access, script.as_ref()).await
        {
            return Ruling::Confirm(reason);
        }
        let shell_is_restricted = restricts_commands || policy_of("bash").is_some_and(|policy| policy != Policy::Allow);
        let leaves_workspace = || {
            let roots = workspace.roots();
            access.writes.iter().any(|path| !roots.iter().any(|root| real_path(path).starts_with(root)))
        };
        match (by_pattern, policy) {
            (Some(Policy::Prompt), _) => {
                return Ruling::Confirm("Your bash.patterns ask about this command.".to_owned());
            }
            (Some(_), _) | (None, Some(Policy::Allow)) => return Ruling::Run,
            (None, Some(_)) => {}
            (None, None) if SHELLS_IN_DISGUISE.contains(&name) && access.tier == Tier::Exec && shell_is_restricted => {}
            (None, None) if locks_files && !only_reads(access) && (script.is_some() || access.tier == Tier::Write) => {}
            (None, None) => match (mode, access.tier) {
                (ApprovalMode::Write, Tier::Write) if leaves_workspace() => {
                    return Ruling::Confirm("The file lies outside the workspace.".to_owned());
                }
                (ApprovalMode::Guarded | ApprovalMode::Yolo, _)
                | (_, Tier::Read)
                | (ApprovalMode::Write, Tier::Write) => return Ruling::Run,
                _ => {}
            },
        }

        let granted = self.granted.lock();
        let Some((script, (command, _))) = script.as_ref().zip(access.shell.as_ref()) else {
            let grant = Grant::Tool(name.to_owned());
            return if granted.contains(&grant) { Ruling::Run } else { Ruling::Ask(grant) };
        };
        let allows = |patterns: &[String]| script.policy(&allowing(patterns)) == Some(Policy::Allow);
        let earlier = granted
            .iter()
            .filter_map(|grant| if let Grant::Patterns(patterns) = grant { Some(patterns.clone()) } else { None });
        let exact = Grant::Command(command.clone());
        if granted.contains(&exact) || allows(&earlier.flatten().collect::<Vec<_>>()) {
            return Ruling::Run;
        }
        Ruling::Ask(
            Some(script.suggested_patterns()).filter(|patterns| allows(patterns)).map_or(exact, Grant::Patterns),
        )
    }

    pub fn command() -> SlashCommand {
        SlashCommand::new("approvals", "[mode]", "Choose what runs without asking, for this run", switch_mode)
    }
}

fn save(session: &Session, grant: &Grant) -> Result<()> {
    let settings = &session.config().settings;
    match grant {
        Grant::Tool(name) => settings.save(&format!("{}.{name}", TOOL_APPROVAL.key()), Some(json!(Policy::Allow))),
        Grant::Patterns(patterns) => {
            let mut rules = settings
                .user_value(BASH_PATTERNS.key())
                .and_then(|rules| rules.as_array().cloned())
                .unwrap_or_default();
            rules.extend(allowing(patterns).iter().map(|rule| json!(rule)));
            // Saving replaces the list in effect, which may hold a project's restrictions.
            let in_effect = settings.value(BASH_PATTERNS.key()).unwrap_or_default();
            settings.save(BASH_PATTERNS.key(), Some(rules.into()))?;
            settings.set_for_run(BASH_PATTERNS.key(), in_effect);
            Ok(())
        }
        Grant::Command(_) => Ok(()),
    }
}

async fn request(
    session: &Session,
    call: &Call,
    access: &Access,
    reason: Option<String>,
    grant: Option<&Grant>,
) -> ApprovalRequest {
    let (workspace, mask) = (session.workspace(), |text: &str| session.config().secrets.mask(text).into_owned());
    let subject = match &access.shell {
        Some((command, cwd)) if *cwd == workspace.cwd => command.clone(),
        Some((command, cwd)) => format!("# in {}\n{command}", workspace.display(cwd)),
        None if access.writes.is_empty() => {
            call.args["code"].as_str().map_or_else(|| format!("{:#}", call.args), str::to_owned)
        }
        None => access.writes.iter().map(|path| workspace.display(path)).collect::<Vec<_>>().join(", "),
    };
    let masked = |text: Option<Arc<str>>| text.map(|text| mask(&text).into());
    let diffs = call.tool.preview(&call.args, &call.context).await.into_iter();
    ApprovalRequest {
        call_id: call.context.call_id.clone(),
        tool: call.tool.name().to_owned(),
        subject: mask(&subject),
        reason: reason.as_deref().map(mask),
        diffs: diffs
            .map(|diff| FileDiff { path: diff.path, before: masked(diff.before), after: masked(diff.after) })
            .collect(),
        scope: grant.map(|grant| match grant {
            Grant::Tool(name) => name.clone(),
            Grant::Patterns(patterns) => {
                mask(&text::one_line(&patterns.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", "), 200))
            }
            Grant::Command(_) => "this command".to_owned(),
        }),
        can_be_saved: matches!(grant, Some(Grant::Tool(_) | Grant::Patterns(_))),
    }
}

#[async_trait]
impl Hook for Approvals {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(self))
    }

    async fn admit_tool(&self, session: &Session, call: &Call, access: &Access) -> Result<()> {
        let (name, ui) = (call.tool.name(), session.ui());
        let mut ruling = self.rule(session.workspace(), name, access).await;
        let mut floor = None;
        if matches!(ruling, Ruling::Ask(_) | Ruling::Confirm(_)) && ui.is_interactive() {
            floor = Some(self.asking.lock().await);
            ruling = self.rule(session.workspace(), name, access).await;
        }
        let (reason, grant) = match ruling {
            Ruling::Run => return Ok(()),
            Ruling::Refuse(why) => bail!("{why} Do not work around it."),
            Ruling::Ask(grant) if self.refused.lock().contains(&grant) => {
                bail!("The user has refused such calls for this session. Do not work around it.")
            }
            Ruling::Ask(grant) => (None, Some(grant)),
            Ruling::Confirm(reason) => (Some(reason), None),
        };
        if floor.is_none() {
            let reason = reason.map_or(String::new(), |reason| format!(" {reason}"));
            session.notify(
                Level::Warning,
                format!("Refused a call of `{name}` that needs approval, with nobody to ask.{reason}"),
            );
            bail!(
                "The call did not run: it needs the user's approval, and nobody can be asked in this run.{reason} Do what you can without it, and say what is left."
            );
        }
        match (ui.approve(request(session, call, access, reason, grant.as_ref()).await).await, grant) {
            (Approval::Deny(why), _) => match why.filter(|why| !why.trim().is_empty()) {
                Some(why) => bail!("The user refused this call: {why}"),
                None => bail!(REFUSED),
            },
            (Approval::DenyForSession, grant) => {
                self.refused.lock().extend(grant);
                bail!(REFUSED);
            }
            (Approval::Once, _) | (_, None) => {}
            (answer, Some(grant)) => {
                if let Some(Err(error)) = (answer == Approval::Always).then(|| save(session, &grant)) {
                    session.notify(Level::Warning, format!("Allowed for this session only: {error:#}"));
                }
                self.granted.lock().push(grant);
            }
        }
        Ok(())
    }
}

async fn switch_mode(session: Arc<Session>, mode: String) -> Result<Outcome> {
    const MEANINGS: [&str; 4] =
        ["ask before edits and commands", "ask before commands", "ask before what cannot be undone", "never ask"];
    let settings = &session.config().settings;
    let mode = if mode.is_empty() {
        let choices =
            ApprovalMode::NAMES.into_iter().zip(MEANINGS).map(|(name, meaning)| Choice::described(name, meaning));
        let select = Select { initial: settings.get(&APPROVAL_MODE) as usize, ..Select::new("Approvals", choices) };
        let Some(index) = dialogs(&session, "Name the mode: /approvals write")?.pick(select).await else {
            return Ok(Outcome::Done);
        };
        ApprovalMode::NAMES[index].into()
    } else {
        APPROVAL_MODE.definition.parse(&mode)?
    };
    settings.set_for_run(APPROVAL_MODE.key(), mode);
    session.emit(omp_core::Event::StateChanged);
    let mode = settings.get(&APPROVAL_MODE);
    Outcome::output(format!("Approvals: {} ({}).", mode.name(), MEANINGS[mode as usize]))
}
