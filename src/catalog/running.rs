//! Which of an inventory's agents are running, and which files must be left to them.

use typed_index_collections::TiVec;

use super::inventory::{Inventory, StoreFile};
use super::signs::SignsOfLife;
use crate::model::StoreId;

/// The agents that ran when they were probed, which may be long after the walk.
pub struct Running {
    signs: TiVec<StoreId, SignsOfLife>,
}

impl Running {
    /// Looks into each store now.
    pub fn probe(inventory: &Inventory) -> Self {
        Self { signs: inventory.stores.iter().map(|store| store.signs_of_life()).collect() }
    }

    /// Whether the file's agent is running.
    pub fn owns(&self, file: &StoreFile) -> bool {
        !self.signs[file.store].is_empty()
    }

    /// Whether the agent could rewrite or unpack this file at any moment.
    pub fn may_replace(&self, inventory: &Inventory, file: &StoreFile) -> bool {
        let root = inventory.store_of(file).root();
        root.is_some_and(|root| self.signs[file.store].may_replace(root, inventory.relative(file)))
    }
}
