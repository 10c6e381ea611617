//! Passing on the ranks' output in whole lines, each behind a tag that names its rank.

use super::options::JobOptions;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread, retry_on_intr};
use std::io::{self, BufRead, BufReader, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// A longer line is broken, so that output with no newlines cannot fill the memory.
const LONGEST_LINE: u64 = 16 << 20;

/// Held while writing. It is one lock for both streams, since they often go to one place.
static WRITING: Mutex<()> = Mutex::new(());

/// The tags for standard output and standard error, with `%r` for the rank.
pub fn patterns(job: &JobOptions) -> Option<[String; 2]> {
    let same = job.prepend_pattern.as_deref().or(job.prepend_rank.then_some("[%r] "));
    let by_stream = || job.tag_output.then(|| ["stdout", "stderr"].map(|stream| format!("[1,%r]<{stream}>: ")));
    same.map(|pattern| [pattern; 2].map(String::from)).or_else(by_stream)
}

/// One stream of one rank. It ends when its writers do, or when it has given what it held as `stop` closed.
struct Source {
    pipe: PipeReader,
    stop: Arc<PipeReader>,
    /// The bytes still to be read, once `stop` has closed.
    left: Option<u64>,
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.is_none() {
            let mut watched = [&self.pipe, &*self.stop].map(|pipe| PollFd::new(pipe, PollFlags::IN));
            retry_on_intr(|| poll(&mut watched, None))?;
            if !watched[1].revents().is_empty() {
                self.left = Some(ioctl_fionread(&self.pipe)?);
            }
        }
        let count = (&self.pipe).take(self.left.unwrap_or(u64::MAX)).read(buffer)?;
        self.left = self.left.map(|left| left - count as u64);
        Ok(count)
    }
}

/// Unlike the standard library's, this copes with a stream that somebody has made non-blocking.
fn write_all(output: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    let _turn = WRITING.lock();
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(output, bytes)) {
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&output, PollFlags::OUT)], None),
            count => bytes = &bytes[count?..],
        }
    }
    Ok(())
}

/// Returning closes the pipe, so a rank whose reader has gone gets SIGPIPE, as it would with no tags.
fn relay(source: Source, tag: &str, output: impl AsFd) -> io::Result<()> {
    let (mut source, mut lines) = (BufReader::new(source), Vec::new());
    while !source.fill_buf()?.is_empty() {
        lines.extend(tag.as_bytes());
        (&mut source).take(LONGEST_LINE).read_until(b'\n', &mut lines)?;
        if !lines.ends_with(b"\n") {
            lines.push(b'\n');
        }
        if !source.buffer().contains(&b'\n') {
            write_all(output.as_fd(), &lines)?;
            lines.clear();
        }
    }
    Ok(())
}

pub struct Tagger {
    patterns: [String; 2],
    relays: Vec<JoinHandle<io::Result<()>>>,
    stop: Arc<PipeReader>,
    stopper: PipeWriter,
}

impl Tagger {
    pub fn new(patterns: [String; 2]) -> io::Result<Self> {
        let (stop, stopper) = io::pipe()?;
        Ok(Self { patterns, relays: Vec::new(), stop: Arc::new(stop), stopper })
    }

    /// Takes over the output of `command`.
    pub fn attach(&mut self, command: &mut Command, rank: usize) -> io::Result<()> {
        let [for_output, for_errors] = self.patterns.each_ref().map(|pattern| pattern.replace("%r", &rank.to_string()));
        command.stdout(self.start(for_output, io::stdout())?).stderr(self.start(for_errors, io::stderr())?);
        Ok(())
    }

    fn start(&mut self, tag: String, output: impl AsFd + Send + 'static) -> io::Result<PipeWriter> {
        let (pipe, writer) = io::pipe()?;
        let source = Source { pipe, stop: self.stop.clone(), left: None };
        self.relays.push(thread::Builder::new().stack_size(64 << 10).spawn(move || relay(source, &tag, output))?);
        Ok(writer)
    }

    /// Passes on the rest. With `patient`, that includes what processes that outlived the ranks have yet to write.
    pub fn finish(self, patient: bool) -> io::Result<()> {
        let _held_until_the_end = patient.then_some(self.stopper);
        let errors: Vec<_> = self.relays.into_iter().filter_map(|relay| relay.join().ok()?.err()).collect();
        errors.into_iter().find(|error| error.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }
}
