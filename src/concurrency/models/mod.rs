//! Small races of the real code, each run in every way that loom can find.
//!
//! `LOOM_MAX_PREEMPTIONS=4` searches further than the default.

mod clock;
mod pool;
mod reads;
mod script;

const DEFAULT_PREEMPTIONS: usize = 3;

fn explore(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(DEFAULT_PREEMPTIONS);
    builder.max_branches = 10_000;
    builder.check(model);
}
