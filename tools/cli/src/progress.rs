//! Progress bars. They are drawn only if standard error is a terminal, and cleared at the end.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar for `total` bytes, or a counter if that is not known.
pub fn bar(doing: &'static str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "{msg} {spinner} {bytes}, {bytes_per_sec}",
    };
    styled(total.map_or_else(ProgressBar::no_length, ProgressBar::new), doing, template)
}

/// A bar for `total` steps of any kind.
pub fn share(doing: &'static str, total: u64) -> ProgressBar {
    styled(ProgressBar::new(total), doing, "{msg} {wide_bar} {percent}%, {eta} left")
}

/// For work that cannot say how far it is.
pub fn spinner(doing: &'static str) -> ProgressBar {
    let spinner = styled(ProgressBar::no_length(), doing, "{msg} {spinner} {elapsed}");
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// A callback for the library's long calls.
pub fn watcher(doing: &'static str) -> impl FnMut(neap::Progress) -> ControlFlow<()> {
    let bar = bar(doing, Some(0));
    move |progress| {
        bar.set_length(progress.total_bytes);
        bar.set_position(progress.done_bytes);
        ControlFlow::Continue(())
    }
}

fn styled(bar: ProgressBar, doing: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}
