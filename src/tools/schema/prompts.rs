//! The prompts that start from the schema.

use crate::toolbox::{Prompt, PromptArgument};

pub const GET_TO_KNOW: Prompt = Prompt {
    name: "get_to_know_database",
    title: "Get to know this database",
    description: "A tour of the main tables, how they join and what they hold.",
    needs: "list_tables",
    arguments: &[PromptArgument { name: "topic", description: "What I most want to know about" }],
    request: "Help me get to know this database. Change nothing.",
    steps: &[
        "Call {list_tables}. If there are many tables, use `search` for the ones that matter.",
        "Call {describe_table} on the few that the rest depend on.",
        "Where no foreign key says how two of them join, ask {find_joins}.",
        "Call {profile_table} on one or two of them, to see what their columns really hold.",
        "Call {show_schema} with those `tables`, to give me a diagram.",
        "Tell me briefly what the database is for, what its main tables hold and how they join, and what could trip up \
         a query. Say which of this is a guess. End with three questions that the data could answer.",
    ],
};

pub const CHANGE_SCHEMA: Prompt = Prompt {
    name: "change_schema_safely",
    title: "Change the schema safely",
    description: "Write a migration, and learn what it would lock, lose or break before it runs.",
    needs: "review_migration",
    arguments: &[PromptArgument { name: "change", description: "The change, in words or as SQL" }],
    request: "Help me change this database's schema without harm to its data or its users. \
              If I have not said what to change, ask me.",
    steps: &[
        "Call {describe_table} on each table that the change touches.",
        "Call {list_migrations}. If the application has its own migration runner, the SQL belongs in a file for that.",
        "Write the SQL, and pass it to {review_migration}. If that offers safer steps, take them and review again.",
        "Show me the final SQL, and say what it locks, rewrites, loses or breaks. Run nothing until I agree.",
        "If I want it run from here, call {apply_migration} with `dry_run` and `max_lock_ms`, since a dry run takes the \
         real locks. If that goes well, apply it. Safer steps need `transaction` set to false, and have no dry run.",
    ],
};
