//! The state that layers above the engine keep for each database.

use std::any::Any;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// What a layer above the engine, such as [tables](crate::table), shares among all its handles on
/// one database. See [`Db::layer`](crate::Db::layer).
pub trait Layer: Any + Send + Sync {
    /// Says that the database has been closed, so that the layer can wake whoever waits in it.
    fn on_close(&self);

    /// Says that the database has become a primary, or that
    /// [`last_unreported`](crate::Db::last_unreported) has changed.
    fn on_change(&self) {}
}

#[derive(Default)]
pub(super) struct Layers(Mutex<Vec<Weak<dyn Layer>>>);

impl Layers {
    pub fn get_or<L: Layer>(&self, make: impl FnOnce() -> L) -> Arc<L> {
        let mut layers = self.0.lock();
        layers.retain(|layer| layer.strong_count() > 0);
        let mut live = layers.iter().filter_map(Weak::upgrade);
        live.find_map(|layer| Arc::downcast(layer).ok()).unwrap_or_else(|| {
            let layer = Arc::new(make());
            layers.push(Arc::<L>::downgrade(&layer));
            layer
        })
    }

    pub fn tell_of_change(&self) {
        let layers: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        layers.iter().for_each(|layer| layer.on_change());
    }

    pub fn close(&self) {
        let layers = std::mem::take(&mut *self.0.lock());
        layers.iter().filter_map(Weak::upgrade).for_each(|layer| layer.on_close());
    }
}
