//! The example tool from each release's `docs/template.md` goes on compiling, word for word.

// What a file in `src/tools/` finds under `super::` and `crate::`.
use ntl_postgres_mcp_server::{
    db, output,
    tools::{Argument, Call, Group, Handler, Tool},
};

#[rustfmt::skip]
#[path = "0.3.0/example_tool.rs"]
mod example_0_3_0;

#[rustfmt::skip]
#[path = "0.3.0+427c2f0/example_tool.rs"]
mod example_427c2f0;

#[test]
fn each_example_is_a_group_with_one_read_tool() {
    for Group { tools, .. } in [example_0_3_0::GROUP, example_427c2f0::GROUP] {
        assert!(matches!(tools, [Tool { name: "oldest_orders", handler: Handler::Read(_), .. }]));
    }
}
