//! The prompts that look for what is wrong.

use crate::toolbox::{Prompt, PromptArgument};

pub const WHY_SLOW: Prompt = Prompt {
    name: "find_why_slow",
    title: "Find why it is slow",
    description: "From what changed or is blocked, to the statement, its plan and a fix.",
    needs: "get_activity",
    arguments: &[PromptArgument { name: "since", description: "When it became slow" }],
    request: "Find out why this database is slow. Change nothing, and end no connection, until I agree.",
    steps: &[
        "Call {get_activity}. If I have said when it began, pass that as `since`. If I have not, or there is no history \
         of that time, pass `sample_seconds` of 10 to watch it now.",
        "If connections are blocked, tell me at once what blocks them, and the gentlest way out.",
        "Otherwise take the worst of the regressions or, if there are none, of the slowest statements. Read the waits, \
         and any changes near that time.",
        "Pass that statement's `query_id` to {explain_query}.",
        "If an index could help, pass the `query_id` to {suggest_indexes}.",
        "If no statement stands out, call {get_advisors} with the `category` performance.",
        "Tell me the likeliest cause, the figures behind it and the period that they cover, and the fix with what it \
         locks. A change at the same time is a lead, and no proof.",
    ],
};

pub const CHECK_HEALTH: Prompt = Prompt {
    name: "check_health",
    title: "Check its health",
    description: "The faults in security and upkeep that matter most, each with its fix.",
    needs: "get_advisors",
    arguments: &[PromptArgument { name: "schema", description: "The one schema to check" }],
    request: "Check this database's health. Change nothing until I agree.",
    steps: &[
        "Call {get_advisors}, with `schema` if I have named one. Where errors are folded, pass their `check` to see all.",
        "Call {get_activity}, for blocked connections and the statements that cost the most.",
        "Tell me what to fix now, what can wait and what may be intended, worst first. Give the SQL for each fix, with \
         what it locks. Where SQL is held back in a comment, say what I must decide.",
        "Say what could not be checked, and do not call that healthy.",
    ],
};
