//! Sets up the process and hands over to the command line.

use std::process::ExitCode;
use std::sync::Mutex;

use racelint::cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    let arguments = <cli::Arguments as clap::Parser>::parse();
    // The analysis catches a panic and names the file in the report, so the hook only takes note.
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            default_hook(panic);
        }
        if let Ok(mut last) = LAST_PANIC.lock() {
            *last = panic.to_string().replace('\n', " ");
        }
    }));

    let status = std::panic::catch_unwind(|| {
        match rayon::ThreadPoolBuilder::new()
            .stack_size(cli::STACK_BYTES)
            .build()
        {
            Ok(pool) => pool.install(|| cli::run(&arguments)),
            Err(error) => cli::fail(&format!("cannot start threads: {error}")),
        }
    });
    status.unwrap_or_else(|_| {
        let panic = LAST_PANIC.lock().map(|last| last.clone());
        cli::fail(&format!("internal error: {}", panic.unwrap_or_default()))
    })
}
