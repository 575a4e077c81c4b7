//! Progress bars. They are drawn only when the runner reports, so a quick fit
//! never waits for them.

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use crate::Progress;

const WIDTH: usize = 24;
/// More chains than this share one bar.
const MOST_BARS: usize = 8;

/// It erases its bars when dropped.
pub struct Bars {
    visible: bool,
    draws: u64,
    /// How many lines are on the screen.
    lines: usize,
    started: Instant,
}

impl Bars {
    pub fn new(draws: u64) -> Bars {
        let visible = io::stderr().is_terminal() && obeys_escape_codes();
        Bars {
            visible,
            draws,
            lines: 0,
            started: Instant::now(),
        }
    }

    pub fn show(&mut self, chains: &[Progress]) {
        if self.visible {
            self.replace(&self.lines(chains));
        }
    }

    pub fn clear(&mut self) {
        if self.lines > 0 {
            self.replace(&[]);
        }
    }

    /// The bars as text, for a screen that is not a terminal.
    pub fn lines(&self, chains: &[Progress]) -> Vec<String> {
        let mut lines = if chains.len() <= MOST_BARS {
            (1..)
                .zip(chains)
                .map(|(number, &chain)| bar(&format!("chain {number}"), chain, self.draws))
                .collect()
        } else {
            let sum = |count: fn(&Progress) -> u64| chains.iter().map(count).sum();
            let all = Progress {
                warmup: sum(|chain| chain.warmup),
                draws: sum(|chain| chain.draws),
            };
            vec![bar(
                &format!("{} chains", chains.len()),
                all,
                self.draws.saturating_mul(chains.len() as u64),
            )]
        };
        lines.push(format!(
            "{} s; Ctrl-C stops and keeps the draws so far",
            self.started.elapsed().as_secs()
        ));
        lines
    }

    fn replace(&mut self, lines: &[String]) {
        // Up over the old lines; then the new ones, with wrapping off so that
        // each takes one line.
        let mut text = "\x1b[A".repeat(self.lines) + "\r\x1b[?7l";
        text.extend(lines.iter().map(|line| format!("{line}\x1b[K\n")));
        let _ = io::stderr().write_all((text + "\x1b[J\x1b[?7h").as_bytes());
        self.lines = lines.len();
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.clear();
    }
}

/// A Windows console does so only once it has been asked to. Other terminals
/// there name themselves in `TERM`.
fn obeys_escape_codes() -> bool {
    let is_enabled = enable_ansi_support::enable_ansi_support().is_ok();
    std::env::var_os("TERM").map_or(is_enabled, |name| name != "dumb")
}

fn bar(label: &str, progress: Progress, draws: u64) -> String {
    let filled = (WIDTH as f64 * progress.draws.min(draws) as f64 / draws as f64) as usize;
    let state = match progress {
        Progress {
            warmup: 0,
            draws: 0,
        } => "waiting".into(),
        Progress { warmup, draws: 0 } => format!("warm-up {warmup}"),
        Progress { draws: done, .. } if done > draws => format!("{done}, extended"),
        Progress { draws: done, .. } => format!("{done}/{draws}"),
    };
    format!("{label} [{:WIDTH$}] {state}", "=".repeat(filled))
}

#[test]
fn a_bar_shows_the_stage_and_the_share_done() {
    let line = |warmup, draws| bar("chain 1", Progress { warmup, draws }, 1000);
    assert_eq!(line(40, 0), "chain 1 [                        ] warm-up 40");
    assert_eq!(
        line(300, 500),
        "chain 1 [============            ] 500/1000"
    );
}
