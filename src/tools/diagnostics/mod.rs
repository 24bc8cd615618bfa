//! Tools that find what is wrong with a database.

mod activity;
mod get_advisors;
mod prompts;
mod suggest_indexes;

use crate::toolbox::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("diagnostics", &[
    get_advisors::TOOL,
    activity::TOOL,
    suggest_indexes::TOOL,
]).with_prompts(&[prompts::WHY_SLOW, prompts::CHECK_HEALTH]);
