//! `/collab`, and the life of the server behind it.

use crate::{
    dialogs::SharedUi,
    feed,
    protocol::Access,
    room::{BADGE, Room},
    server,
};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_agent::{Hook, Move, Outcome, Session, SlashCommand};
use omp_ai::http::reqwest::Url;
use omp_core::{Level, Ui, settings, text};
use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};
use tokio::{net::TcpListener, sync::Mutex, task::JoinHandle};

const HINT: &str = "[view | status | revoke [full|view] | stop]";
const BOTH: &[Access] = &[Access::Full, Access::View];
const NOT_SHARED: &str = "The session is not shared. /collab shares it.";
/// Time for the last frame to reach the guests before their connections close.
const FAREWELL: Duration = Duration::from_millis(100);

/// Registers `/collab`. Nothing listens until it is used.
pub fn attach(session: &Session) {
    let command = SlashCommand::new("collab", HINT, "Share this session with a browser or another terminal", run);
    session.set_commands("collab", vec![command]);
}

#[derive(Default)]
struct Collab {
    sharing: Mutex<Option<Sharing>>,
    /// Whether the switch that is under way leads to a new conversation or a fork, where guests may follow.
    guests_follow: AtomicBool,
}

struct Sharing {
    room: Arc<Room>,
    address: SocketAddr,
    url: Url,
    host_ui: Arc<dyn Ui>,
    task: JoinHandle<()>,
}

async fn run(session: Arc<Session>, args: String) -> Result<Outcome> {
    let collab = session.feature::<Collab>().unwrap_or_else(|| {
        let collab = Arc::new(Collab::default());
        session.add_hook(collab.clone());
        collab
    });
    let words = args.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let said = match words.as_str() {
        "" | "start" => collab.invite(&session, Access::Full).await?,
        "view" => collab.invite(&session, Access::View).await?,
        "status" => collab.sharing.lock().await.as_ref().map_or_else(|| NOT_SHARED.to_owned(), Sharing::status),
        "revoke" => collab.revoke(BOTH).await?,
        "revoke full" => collab.revoke(&[Access::Full]).await?,
        "revoke view" => collab.revoke(&[Access::View]).await?,
        "stop" => {
            let was_shared = collab.stop("The host has stopped sharing.").await;
            String::from(if was_shared { "Sharing has stopped." } else { NOT_SHARED })
        }
        _ => bail!("/collab takes {HINT}, not `{args}`. It uses no relay: collab.bind sets where it listens."),
    };
    Outcome::output(said)
}

fn public_url(text: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none())
        .with_context(|| format!("collab.publicUrl takes a URL such as https://omp.example.com, not `{text}`"))
}

impl Collab {
    async fn invite(&self, session: &Arc<Session>, access: Access) -> Result<String> {
        let mut slot = self.sharing.lock().await;
        let sharing = match slot.take() {
            Some(sharing) => sharing,
            None => Sharing::start(session).await?,
        };
        Ok(slot.insert(sharing).invitation(access))
    }

    async fn revoke(&self, kinds: &[Access]) -> Result<String> {
        let slot = self.sharing.lock().await;
        let sharing = slot.as_ref().context(NOT_SHARED)?;
        sharing.room.revoke(kinds, "The host has revoked this link.");
        Ok(format!("Revoked. `/collab` and `/collab view` make new links.\n\n{}", sharing.status()))
    }

    /// Returns whether the session was shared.
    async fn stop(&self, reason: &str) -> bool {
        let mut slot = self.sharing.lock().await;
        let Some(Sharing { room, host_ui, task, .. }) = slot.take() else { return false };
        room.revoke(BOTH, reason);
        room.session.set_ui(host_ui);
        // In a task, so that the port is given up even if the command is interrupted.
        let closing = tokio::spawn(async move {
            tokio::time::sleep(FAREWELL).await;
            task.abort();
            let _ = task.await;
            room.session.set_badge(BADGE, None);
        });
        let _ = closing.await;
        true
    }
}

#[async_trait]
impl Hook for Collab {
    async fn may_move(&self, _: &Session, change: Move<'_>) -> bool {
        self.guests_follow.store(matches!(change, Move::New | Move::Fork), Ordering::Relaxed);
        true
    }

    /// The links were given for this conversation, not for the host's earlier ones.
    async fn before_switch(&self, session: &Session) {
        let guests_follow = self.guests_follow.swap(false, Ordering::Relaxed);
        if !guests_follow && self.stop("The host has gone to another conversation.").await {
            session.notify(Level::Info, "Sharing has stopped. /collab shares this conversation.");
        }
    }

    async fn on_close(&self, _: &Session) {
        self.stop("The session has ended.").await;
    }
}

impl Sharing {
    async fn start(session: &Arc<Session>) -> Result<Self> {
        let config = session.config();
        let wanted =
            SocketAddr::new(config.settings.get(&settings::COLLAB_BIND), config.settings.get(&settings::COLLAB_PORT));
        let public = config.settings.get(&settings::COLLAB_PUBLIC_URL).as_deref().map(public_url).transpose()?;
        ensure!(
            public.is_some() || !wanted.ip().is_unspecified(),
            "A link cannot point to {}. Set collab.bind to one address of this machine, or set collab.publicUrl.",
            wanted.ip()
        );
        let socket = TcpListener::bind(wanted).await;
        let socket = socket.with_context(|| format!("Cannot listen on {wanted} (collab.bind, collab.port)"))?;
        let address = socket.local_addr()?;
        let url = match public {
            Some(url) => url,
            None => Url::parse(&format!("http://{address}/"))?,
        };

        let (events, room, host_ui) = (session.subscribe(), Room::new(session.clone()), session.ui());
        session.set_ui(Arc::new(SharedUi { host: host_ui.clone(), room: room.clone() }));
        let (serving, followed) = (server::serve(socket, room.clone(), url.clone()), room.clone());
        let task = tokio::spawn(async move {
            tokio::select! {
                () = serving => {}
                () = feed::follow(&followed, events) => {}
            }
        });
        Ok(Self { room, address, url, host_ui, task })
    }

    fn invitation(&self, access: Access) -> String {
        let powers = match access {
            Access::Full => "Whoever has this link can prompt, interrupt and approve, and so run commands as you",
            Access::View => "Whoever has this link can watch the session",
        };
        let reach = if omp_ai::http::is_loopback(self.url.as_str()) {
            " It works on this machine only; see `collab.bind`."
        } else if self.url.scheme() == "http" {
            " It is not encrypted: use it on a network that you trust."
        } else {
            ""
        };
        let (url, key) = (&self.url, self.room.key(access));
        format!("{powers}:\n\n{url}#{key}\n\nOpen it in a browser, or run `omp join LINK`.{reach}")
    }

    fn status(&self) -> String {
        let guests = |access: Access| match self.room.guests_with(access) {
            Some(count) => text::count(count, "guest"),
            None => "none".to_owned(),
        };
        let (full, view) = (guests(Access::Full), guests(Access::View));
        format!("Listening on {}.\n\n- Full link: {full}\n- View-only link: {view}", self.address)
    }
}
