//! What a tool is, and how it is called.
//!
//! A tool's author needs `Tool`, `Handler`, `Argument`, `Call` and `Group`. A `Toolbox` holds the tools
//! that one request may use, and takes each call through its steps: it checks the arguments, chooses
//! the database, asks for approval, runs the tool and adds to the log line. It is handed its groups,
//! and knows none of them.

mod any_tool;
mod approval;
mod arguments;
mod audit;
mod call;
mod caller_session;
mod calling;
mod failing_row;
mod gathering;
mod group;
mod instructions;
mod later;
mod links;
pub mod notes;
mod prompt;
mod prompting;
pub mod recorded;
mod reply;
pub mod running;
mod selection;
pub mod table_names;
mod tool;
mod usefulness;
mod views;

pub use self::{
    any_tool::{AnyTool, Hints, Proposal, Proposing},
    approval::{ApprovalForm, Consent, Details, link},
    arguments::{Argument, Parameter, SqlArgument, same_name},
    call::Call,
    caller_session::{CallerSession, Capability, Side},
    gathering::Wanted,
    group::{FoundTools, Group, Resource, ToolSearch, ToolSource, check_groups},
    later::{run_at_store, run_due, run_outlasting},
    prompt::{Prompt, PromptArgument},
    reply::ToolReply,
    selection::{Listing, Toolbox},
    tool::{Handler, Revising, Tool},
    views::{View, ViewData},
};
