//! What omp remembers from one session to the next: three backends behind one interface, and the tools, hook and
//! command that use it.

mod backend;
mod command;
mod hindsight;
mod hook;
mod local;
mod memory;
mod mnemopi;
mod service;
mod tools;

use anyhow::Result;
use backend::{Backend, Host};
use memory::Memory;
use omp_agent::Session;
use omp_core::{
    Level,
    settings::{MEMORIES_ENABLED, MEMORY_BACKEND, MemoryBackend},
};
use std::sync::Arc;

/// Gives a session `/memory` and, unless memory is off, the tools, `memory://` and automatic recall.
pub fn attach(session: &Session) {
    session.set_commands("memory", vec![command::memory()]);
    match open(session) {
        Ok(Some(memory)) => {
            let memory = Arc::new(memory);
            session.set_tools("memory", tools::all(&memory));
            session.workspace().add_scheme("memory", memory.clone());
            session.add_hook(Arc::new(hook::Remembering::new(memory)));
        }
        Ok(None) => {}
        Err(error) => session.notify(Level::Warning, format!("Memory is off: {error:#}")),
    }
}

fn open(session: &Session) -> Result<Option<Memory>> {
    let settings = &session.config().settings;
    let implied = if settings.get(&MEMORIES_ENABLED) { MemoryBackend::Local } else { MemoryBackend::Off };
    let make: fn(&Arc<Host>) -> Box<dyn Backend> = match settings.explicit(&MEMORY_BACKEND).unwrap_or(implied) {
        MemoryBackend::Off => return Ok(None),
        MemoryBackend::Local => local::open,
        MemoryBackend::Hindsight => hindsight::open,
        MemoryBackend::Mnemopi => mnemopi::open,
    };
    let host = Arc::new(Host::of(session)?);
    Ok(Some(Memory::new(make(&host), host)))
}
