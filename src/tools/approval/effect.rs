//! What a write is expected to do. None of it is run to find out.

use super::Proposal;
use crate::{db::Reader, output::Failure};

pub async fn expected(_: &mut Reader<'_>, _: &Proposal) -> Result<Vec<String>, Failure> {
    Ok(vec!["Unknown.".into()])
}
