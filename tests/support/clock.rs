//! The Durable Object, natively. It keeps tasks until a test has them run, and has a store in memory.

use std::{cell::RefCell, collections::BTreeMap, io};

use futures::future::{LocalBoxFuture, ready};
use ntl_postgres_mcp_server::host::{Clock, Store, Task};

#[derive(Default)]
pub struct TestClock {
    pub tasks: RefCell<BTreeMap<String, Task>>,
    /// The values are kept by shelf and key.
    pub values: RefCell<BTreeMap<(String, String), Vec<u8>>>,
}

impl Clock for TestClock {
    fn schedule(&self, task: Task) -> LocalBoxFuture<'_, io::Result<()>> {
        self.tasks.borrow_mut().insert(task.key.clone(), task);
        Box::pin(ready(Ok(())))
    }

    fn run(&self, _: String) -> LocalBoxFuture<'_, io::Result<String>> {
        unreachable!("calls that outlast their request are tested in the built Worker")
    }

    fn run_at_store(&self, _: String) -> LocalBoxFuture<'_, io::Result<String>> {
        unreachable!("a host that has the store passes no call on")
    }
}

impl Store for TestClock {
    fn get(&self, shelf: &str, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.values.borrow().get(&(shelf.into(), key.into())).cloned())
    }

    fn put(&self, shelf: &str, key: &str, value: &[u8]) -> io::Result<()> {
        self.values.borrow_mut().insert((shelf.into(), key.into()), value.into());
        Ok(())
    }

    fn remove(&self, shelf: &str, key: &str) -> io::Result<()> {
        self.values.borrow_mut().remove(&(shelf.into(), key.into()));
        Ok(())
    }

    fn keep_until(&self, _: &str, _: u64) -> io::Result<()> {
        Ok(())
    }
}
