//! Finds the groups whose tools could do nothing in the caller's databases.

use std::{rc::Rc, time::Duration};

use futures::future::join_all;

use super::group::Group;
use crate::{
    access::Access,
    db::{Reader, Record, Session, Target},
    host::{Host, within},
};

/// The tools must still be listed while a database is down.
const TIMEOUT: Duration = Duration::from_secs(2);

const FIND_TABLE: &str = "SELECT c.relname FROM pg_class c \
    JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2";

/// A caller who may write can make the tables, and so has a use for every group.
pub(super) async fn groups_without_use(
    host: &Rc<dyn Host>,
    access: &Access<'_>,
    groups: &[&'static Group],
) -> Vec<&'static Group> {
    let mut found = Vec::new();
    if !access.settings.lists_groups_by_need || access.write_grant().is_some() {
        return found;
    }
    for &group in groups {
        let Some(table) = group.needed_table else { continue };
        let looks = access.databases.iter().map(|allowed| {
            let target = access.target(allowed.connection);
            within(&**host, TIMEOUT, lacks_table(host, target, &access.settings.schema, table))
        });
        // A database that does not answer may have the table.
        if join_all(looks).await.iter().all(|lacks| *lacks == Some(true)) {
            found.push(group);
        }
    }
    found
}

async fn lacks_table(host: &Rc<dyn Host>, target: Target, schema: &str, table: &str) -> bool {
    let mut session = Session::to(host.clone(), target);
    let found = Reader::new(&mut session).records(FIND_TABLE, &[Some(schema), Some(table)]).await;
    session.close().await;
    found.is_ok_and(|tables: Vec<Record>| tables.is_empty())
}
