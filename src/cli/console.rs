//! The standard streams: colour, a closed pipe, and a sign of life during a long run.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anstream::AutoStream;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const ERASE_LINE: &str = "\r\x1b[K";

/// Writes to stdout, with styles only where they are wanted.
pub(super) fn print_styled(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    print_to(AutoStream::auto(io::stdout().lock()), write)
}

/// Writes to stdout byte for byte.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), String> {
    print_to(io::stdout().lock(), write)
}

fn print_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough, which changes nothing about the result.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

/// Writes to stderr. If that fails, there is nowhere left to say so.
pub(super) fn tell(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let _ = print_to(AutoStream::auto(io::stderr().lock()), write);
}

/// On a terminal, shows the time that has passed once the work takes more than a second.
pub(super) fn with_progress<T>(work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|threads| {
        let (_is_working, finished) = mpsc::channel::<()>();
        threads.spawn(move || {
            let started = Instant::now();
            let mut closing = "";
            while finished.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let seconds = started.elapsed().as_secs();
                let _ = write!(io::stderr(), "{ERASE_LINE}checking… {seconds} s");
                closing = ERASE_LINE;
            }
            let _ = write!(io::stderr(), "{closing}");
        });
        work()
    })
}
