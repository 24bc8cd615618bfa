//! Describes one step of a migration: its SQL, and all that decides its place in the script.

use super::key::Key;

/// Steps run in this order, unless one is needed sooner. What only adds comes before the drops, so
/// that whatever has to be made again is missing for as few steps as possible.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// These steps fill a new column before the main transaction, and each commits by itself.
    Prepare,
    Renames,
    /// An enum's new label can be used only once it is committed.
    Labels,
    Locks,
    First,
    Schemas,
    Objects,
    Tables,
    Columns,
    Drops,
    Alterations,
    Restorations,
    Attachments,
    Guards,
    Rights,
    /// From here to `Leftovers`, a step may wait until after the main transaction.
    NotNulls,
    Indexes,
    Constraints,
    Leftovers,
    Last,
}

#[derive(Clone)]
pub struct Step {
    /// Steps with the same key are held back together.
    pub key: Key,
    pub stage: Stage,
    /// The statements have no semicolons. A step has none if another's statements do its work.
    pub sql: Vec<String>,
    /// Whatever needs one of these must be gone first, and is made again if it is still wanted.
    pub removes: Vec<Key>,
    /// These stay, but no longer need what they needed.
    pub releases: Vec<Key>,
    /// These get their final form. Whatever they need comes first.
    pub makes: Vec<Key>,
    /// These stay, but not all that needs them can. `forces` has what cannot.
    pub unsettles: Vec<Key>,
    pub forces: Vec<Key>,
    /// The step comes after those that make these.
    pub after: Vec<Key>,
    /// The step comes after those that remove these.
    pub behind: Vec<Key>,
    /// It also comes after those that make or remove these, but runs even if they are held back.
    pub preferably_after: Vec<Key>,
    /// The step is held back if any of these is.
    pub tied_to: Vec<Key>,
    /// The step takes their names from these, without removing them.
    pub frees: Vec<Key>,
    /// It removes what an earlier step has given another name.
    pub is_under_other_name: bool,
    pub hold: Option<Hold>,
}

/// Why a step is not run. Each text is whole sentences.
#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    LosesData(String),
    Cannot(String),
    PossibleRename,
    /// It cannot run without this, which is held back.
    Needs(Key),
}

impl Step {
    pub fn new(key: &Key, stage: Stage, sql: Vec<String>) -> Self {
        Self {
            key: key.clone(),
            stage,
            sql,
            removes: Vec::new(),
            releases: Vec::new(),
            makes: Vec::new(),
            unsettles: Vec::new(),
            forces: Vec::new(),
            after: Vec::new(),
            behind: Vec::new(),
            preferably_after: Vec::new(),
            tied_to: Vec::new(),
            frees: Vec::new(),
            is_under_other_name: false,
            hold: None,
        }
    }

    pub fn loses(&mut self, what: impl Into<String>) -> &mut Self {
        self.hold.get_or_insert(Hold::LosesData(what.into()));
        self
    }

    pub fn cannot(&mut self, why: impl Into<String>) -> &mut Self {
        self.hold = Some(Hold::Cannot(why.into()));
        self
    }
}
