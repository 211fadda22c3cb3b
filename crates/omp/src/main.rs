//! The `omp` command: its flags, its subcommands and its front ends.

mod attachments;
mod cli;
mod commands;
mod exit;
mod heap;
mod interactive;
mod launch;
mod print;
mod rpc;

use cli::Invocation;

fn main() {
    heap::tune();
    let invocation = cli::parse(std::env::args_os().collect());
    // One thread serves a run: starting more would cost more than most runs take.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("the runtime starts");
    let ended = runtime.block_on(async {
        match invocation {
            Invocation::Run(args) => launch::run(args).await,
            Invocation::Command(args, command) => commands::run(command, &args).await,
        }
    });
    // Dropping the runtime would wait for a read of standard input that may never return.
    std::process::exit(exit::report(ended));
}
