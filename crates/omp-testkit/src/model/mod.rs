//! A model server on loopback that answers from a script, on whichever wire it is asked, and records the requests.

mod reply;
mod request;
mod server;
mod wire;

pub use reply::Reply;
pub use request::Request;
pub use wire::Wire;

use parking_lot::Mutex;
use std::{
    collections::{HashMap, VecDeque},
    net::{SocketAddr, TcpListener, TcpStream},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

type Step = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

/// Runs on threads of its own, so it serves sync and async tests alike. Dropping it stops it.
pub struct ScriptedModel {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    otherwise: Option<Step>,
    routes: HashMap<String, Step>,
    requests: Vec<Request>,
    connections: usize,
    stopped: bool,
    step_panicked: bool,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let model = Self { address: listener.local_addr().expect("it is bound"), state: Arc::default() };
        let state = model.state.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten().take_while(|_| !state.lock().stopped) {
                state.lock().connections += 1;
                let state = state.clone();
                thread::spawn(move || server::serve(connection, |request| answer(&state, request)));
            }
        });
        model
    }

    /// `http://127.0.0.1:port`. Any path below it that ends as a wire's does is answered.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the steps that are left.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> &Self {
        self.state.lock().steps =
            replies.into_iter().map(|reply| Arc::new(move |_: &Request| reply.clone()) as Step).collect();
        self
    }

    /// Appends a step that is computed from its request.
    pub fn then(&self, step: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> &Self {
        self.state.lock().steps.push_back(Arc::new(step));
        self
    }

    /// Answers once the steps are used up. Without it, the model says `done`.
    pub fn otherwise(&self, step: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> &Self {
        self.state.lock().otherwise = Some(Arc::new(step));
        self
    }

    /// Answers a path that is no wire's, such as a list of models or a token endpoint.
    pub fn route(&self, path: &str, step: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> &Self {
        self.state.lock().routes.insert(path.to_owned(), Arc::new(step));
        self
    }

    /// The requests for a model's reply so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.iter().filter(|request| request.wire().is_some()).cloned().collect()
    }

    pub fn requests_to(&self, path: &str) -> Vec<Request> {
        self.state.lock().requests.iter().filter(|request| request.path == path).cloned().collect()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("the model was asked nothing")
    }

    pub fn connections(&self) -> usize {
        self.state.lock().connections
    }
}

fn answer(state: &Mutex<State>, request: &Request) -> Reply {
    let step = {
        let mut state = state.lock();
        state.requests.push(request.clone());
        match request.wire() {
            Some(_) => state.steps.pop_front().or(state.otherwise.clone()),
            None => state.routes.get(&request.path).cloned(),
        }
    };
    let Some(step) = step else {
        return if request.wire().is_some() { Reply::say("done") } else { Reply::status(404, "not found") };
    };
    catch_unwind(AssertUnwindSafe(|| step(request))).unwrap_or_else(|_| {
        state.lock().step_panicked = true;
        Reply::status(400, "a step of the script panicked")
    })
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        // Wakes the thread that waits for connections.
        let _ = TcpStream::connect(self.address);
        assert!(thread::panicking() || !self.state.lock().step_panicked, "a step of the script panicked");
    }
}
