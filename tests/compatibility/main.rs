//! The example tool from each release's `docs/template.md` goes on compiling, word for word.

// What a file in `src/tools/` finds under `super::` and `crate::`.
use ntl_postgres_mcp_server::{
    db, output,
    tools::{Argument, Call, Group, Handler, Tool},
};

#[rustfmt::skip]
#[path = "0.3.0/example_tool.rs"]
mod example_0_3_0;

#[test]
fn the_example_of_0_3_0_is_a_group_with_one_read_tool() {
    let tools = example_0_3_0::GROUP.tools;
    assert!(matches!(tools, [Tool { name: "oldest_orders", handler: Handler::Read(_), .. }]));
}
