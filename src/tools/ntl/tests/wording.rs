use crate::support::{Server, assert_wording, block_on};

#[test]
fn the_wording_of_the_tool_list() {
    let server = Server::without_database().with("TOOL_GROUPS", "ntl").with("ALLOW_WRITES", "true");
    assert_wording("src/tools/ntl/tests/tools.md", &block_on(server.listing_as_text()));
}
