//! Finds code that stops working even though nothing that it names is dropped.
//!
//! Before a table or a function changes, the bodies that name it are checked, and they are checked
//! again when the script ends. A fault that only the second check finds is the script's doing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Predictor;
use crate::{
    analysis::forecast::{
        Evidence, Step,
        meter::bytes,
        query::{Body, Fault, FaultKind},
        world::{Class, DataType, Id, ObjectKey, Routine, TEMPORARY, event, is_new},
    },
    sql::{Name, dotted_names, qualified, quote_if_needed},
};

#[derive(Default)]
pub struct WatchedBodies {
    routines: BTreeMap<Id, Watched>,
    /// This maps a relation or a routine to the statements that changed it.
    changes: HashMap<Id, Changes>,
    /// The second check found a new fault in these routines.
    broken: HashSet<Id>,
}

/// A routine with the faults that it had before statement `since` changed something that it uses.
struct Watched {
    since: usize,
    faults: Vec<Fault>,
    uses: BTreeSet<Id>,
}

struct Changes {
    first_columns: HashSet<String>,
    last: usize,
    /// This maps each column to the last statement that changed it.
    by_column: HashMap<String, usize>,
}

impl Predictor {
    /// Checks the bodies that use a relation. Call it before the relation or one of its columns
    /// changes.
    pub(super) fn watch(&mut self, table: Id, column: Option<String>) {
        self.watch_users(table, self.routines_using(table), column);
    }

    /// Checks the bodies that call a routine. Call it before the routine is dropped, since another
    /// may take its name.
    pub(super) fn watch_callers(&mut self, routine: Id) {
        let name = self.world.routines.by_id.get(&routine).map(|own| own.name.as_str());
        let callers = self
            .world
            .routines
            .mentioning(name.unwrap_or_default())
            .inspect(|_| self.world.meter.charge_work(3));
        self.watch_users(routine, callers.map(|own| own.id).collect(), None);
    }

    fn watch_users(&mut self, changed: Id, users: BTreeSet<Id>, column: Option<String>) {
        let (number, world) = (self.step.number, &self.world);
        if users.is_empty() {
            return;
        }
        for routine in users.iter().filter_map(|id| world.routines.by_id.get(id)) {
            let watched = self.watch.routines.entry(routine.id).or_insert_with(|| {
                let faults = Body::of(routine, &world.meter).faults(world, routine);
                world.meter.charge_memory(bytes::PART + 2 * bytes::ENTRY * faults.len());
                Watched { since: number, faults, uses: BTreeSet::new() }
            });
            watched.uses.insert(changed);
        }
        let changes = self.watch.changes.entry(changed).or_insert_with(|| {
            let first_columns = world.table(changed).positions.keys().cloned().collect();
            Changes { first_columns, last: number, by_column: HashMap::new() }
        });
        changes.last = number;
        changes.by_column.extend(column.map(|name| (name, number)));
    }

    /// Finds the routines that name the relation, or that take or return its rows.
    fn routines_using(&self, table: Id) -> BTreeSet<Id> {
        let named = self.world.routines.mentioning(&self.world.table(table).name).map(|own| own.id);
        let typed = self
            .row_type(table)
            .into_iter()
            .flat_map(|id| self.world.dependencies.of(ObjectKey::of(Class::Type, id)));
        let typed = typed.filter(|(key, _)| key.class == Class::Routine).map(|(key, _)| key.id);
        named.chain(typed).inspect(|_| self.world.meter.charge_work(3)).collect()
    }

    pub(super) fn row_type(&self, table: Id) -> Option<Id> {
        let own = self.world.table(table);
        self.world.types.names.get(&own.schema, &own.name).copied()
    }

    /// Makes the second check, and blames each new fault on the statement that caused it.
    pub(super) fn recheck_bodies(&mut self, steps: &mut [Step]) {
        let broken: HashSet<String> =
            steps.iter().flat_map(Step::lasting_breaks).map(|one| one.name.clone()).collect();
        for (id, watched) in std::mem::take(&mut self.watch.routines) {
            let Some(routine) =
                self.world.routines.by_id.get(&id).filter(|own| !broken.contains(&own.signature))
            else {
                continue;
            };
            let key = ObjectKey::of(Class::Routine, id);
            let is_rewritten = self.is_created_after(key, watched.since);
            let changes = || watched.uses.iter().filter_map(|used| self.watch.changes.get(used));
            let cause = |fault: &Fault| {
                let of_column = fault.column.as_ref().and_then(|name| {
                    changes().filter_map(|own| own.by_column.get(name).copied()).max()
                });
                let was_column = fault
                    .column
                    .as_ref()
                    .is_some_and(|name| changes().any(|own| own.first_columns.contains(name)));
                let is_ours = match fault.kind {
                    FaultKind::Missing => was_column,
                    FaultKind::HidesVariable => of_column.is_some() && !was_column && !is_rewritten,
                    _ => of_column.is_some() || !is_rewritten,
                };
                of_column.or_else(|| changes().map(|own| own.last).max()).filter(|_| is_ours)
            };
            let faults = Body::of(routine, &self.world.meter).faults(&self.world, routine);
            self.world.meter.charge_work(faults.len() * watched.faults.len());
            let mut new = faults.into_iter().filter(|fault| !watched.faults.contains(fault));
            if let Some((number, fault)) = new.find_map(|fault| Some((cause(&fault)?, fault))) {
                self.watch.broken.insert(id);
                self.with_earlier_step(steps, number, |this| {
                    this.break_kept(key, Evidence::Text, fault.text)
                });
            }
        }
    }

    /// Reports as unknown each body that uses a column whose type changes. Our check covers only
    /// operators, assignments and results, so passing it does not prove that the body works.
    pub(super) fn doubt_users_of_column(
        &mut self,
        column: ObjectKey,
        old: &DataType,
        new: &DataType,
    ) {
        let Some(lost) = self
            .lost_name(column)
            .filter(|_| !self.world.types.base(old).is_like(self.world.types.base(new)))
        else {
            return;
        };
        let are_texts = [old, new].iter().all(|own| {
            !own.is_array && matches!(self.world.types.built_in(own), "text" | "varchar")
        });
        let ((_, name), number) = (self.world.describe(column), self.step.number);
        let of_triggers =
            self.world.triggers_on(column.id).map(|trigger| (trigger.routine, Some(trigger)));
        let all =
            self.routines_using(column.id).into_iter().map(|id| (id, None)).chain(of_triggers);
        let is_in_doubt = |routine: &Routine, trigger| {
            let has_unknown_results = || {
                routine.language != "sql"
                    && !Body::of(routine, &self.world.meter).has_known_results(&self.world, routine)
            };
            let may_take_all = routine.body.as_ref().is_some_and(|body| body.contains('*'));
            let uses = self.uses(&lost, routine, trigger);
            (uses && !are_texts) || ((uses || may_take_all) && has_unknown_results())
        };
        let doubted = all.filter_map(|(id, trigger)| {
            self.world.routines.by_id.get(&id).filter(|own| is_in_doubt(own, trigger))
        });
        for (id, signature) in
            doubted.map(|own| (own.id, own.signature.clone())).collect::<Vec<_>>()
        {
            let is_unchanged = move |this: &Self| {
                this.world.routines.by_id.contains_key(&id)
                    && !this.watch.broken.contains(&id)
                    && !this.is_created_after(ObjectKey::of(Class::Routine, id), number)
            };
            self.unknown_while(
                format!("{signature} uses {name}, and may not work with its new type."),
                is_unchanged,
            );
        }
    }

    /// Checks whether a routine that has just been defined takes calls that went to another. `old`
    /// is the routine that it replaced.
    pub(super) fn check_overloads(&mut self, id: Id, old: Option<&Routine>) {
        let routines = &self.world.routines;
        let Some(new) = routines.by_id.get(&id) else { return };
        let bare = Name::unqualified(&new.name);
        let visible: Vec<Id> =
            routines.named(&bare, &self.world.initial_settings).map(|own| own.id).collect();
        let beside = routines.names.get(&new.schema, &new.name).into_iter().flatten();
        let others: BTreeSet<Id> = beside
            .chain(visible.iter().filter(|_| visible.contains(&id)))
            .copied()
            .filter(|other| *other != id)
            .collect();
        let mut findings = Vec::new();
        for other in others.iter().filter_map(|other| routines.by_id.get(other)) {
            let counts = 0..=new.arguments.len().max(other.arguments.len());
            self.world.meter.charge_work(5 * (1 + counts.end()).pow(2));
            let shared: Vec<usize> = counts
                .filter(|count| {
                    new.takes(*count)
                        && other.takes(*count)
                        && !old.is_some_and(|old| old.takes(*count))
                })
                .collect();
            let is_known = new.arguments.iter().all(DataType::is_known);
            let same = shared.iter().find(|count| {
                is_known && new.argument_types_for(**count) == other.argument_types_for(**count)
            });
            let comes_first = visible.iter().find(|own| [id, other.id].contains(own)) == Some(&id);
            let finding = match same {
                Some(count)
                    if other.schema == new.schema && other.is_variadic == new.is_variadic =>
                {
                    Ok(*count)
                }
                _ if shared.is_empty() || is_new(other.id) => continue,
                Some(_) if other.schema != new.schema && !comes_first => continue,
                Some(_) => Err(format!(
                    "Calls that went to {} may now go to {}.",
                    other.signature, new.signature
                )),
                None => Err(format!(
                    "A call of {} whose arguments are of other types, or are bare strings or parameters, may now go to {} or be refused.",
                    other.signature, new.signature
                )),
            };
            findings.push((other.id, finding));
        }
        let (name, signature) = (new.name.clone(), new.signature.clone());
        for (other, finding) in findings {
            let are_namesakes = move |this: &Self| {
                let name_of = |id| this.world.routines.by_id.get(&id).map(|own| &own.name);
                name_of(id).is_some() && name_of(id) == name_of(other)
            };
            match finding {
                Err(change) => self.warn_while(change, are_namesakes),
                Ok(count) => self.break_calls(other, (&name, &signature), count, are_namesakes),
            }
        }
    }

    /// Reports that calls of `other` with that many arguments are now ambiguous, since they also
    /// fit the routine with this name and signature.
    fn break_calls(
        &mut self,
        other: Id,
        (name, signature): (&str, &str),
        count: usize,
        holds: impl Fn(&Self) -> bool + Copy + 'static,
    ) {
        let noun = if count == 1 { "argument" } else { "arguments" };
        let reason = format!(
            "A call with {count} {noun} now fits {signature} too, and is refused as not unique. Drop one of the two."
        );
        self.break_while(ObjectKey::of(Class::Routine, other), Evidence::Dependency, reason, holds);
        let calls =
            move |this: &Self, caller: Id, name: &str| {
                this.world.routines.by_id.get(&caller).is_some_and(|own| {
                    Body::of(own, &this.world.meter).calls_of(name).contains(&count)
                })
            };
        let callers = self.world.routines.mentioning(name).map(|own| own.id);
        for caller in callers.filter(|caller| calls(self, *caller, name)).collect::<Vec<_>>() {
            let (reason, name) = (
                format!("It calls {name}() with {count} {noun}, which is no longer unique."),
                name.to_owned(),
            );
            self.break_while(
                ObjectKey::of(Class::Routine, caller),
                Evidence::Text,
                reason,
                move |this| holds(this) && calls(this, caller, &name),
            );
        }
    }

    /// Checks that a trigger's table has the columns that its function names. Call it after either
    /// of the two is defined.
    pub(super) fn check_trigger_fits(&mut self, id: Id) {
        if let Some(column) = self.column_lacking_for(id) {
            let reason = format!(
                "Its function names NEW or OLD.{}, which the table does not have.",
                quote_if_needed(&column)
            );
            let holds = move |this: &Self| this.column_lacking_for(id).is_some();
            self.break_while(ObjectKey::of(Class::Trigger, id), Evidence::Text, reason, holds);
        }
    }

    fn column_lacking_for(&self, trigger: Id) -> Option<String> {
        let trigger =
            self.world.triggers.get(&trigger).filter(|own| own.events & event::EACH_ROW != 0)?;
        let (table, routine) =
            (self.world.table(trigger.table), self.world.routines.by_id.get(&trigger.routine)?);
        // A body that asks which table it is on may name the columns of several.
        let is_shared = ["tg_table_name", "tg_relname", "tg_relid", "tg_argv", "tg_name"]
            .iter()
            .any(|word| routine.words.contains_key(*word));
        let body = routine
            .body
            .as_ref()
            .filter(|_| table.lists_columns() && !is_shared && routine.language == "plpgsql")?;
        self.world.meter.charge_work(body.len());
        let mut of_row = dotted_names(body)
            .map(|(name, _)| name)
            .filter(|name| matches!(name.schema.as_deref(), Some("new" | "old")));
        let is_column = |name: &str| {
            table.column(name).is_some() || ["ctid", "xmin", "xmax", "tableoid"].contains(&name)
        };
        of_row
            .find(|name| !is_column(&name.name))
            .map(|name| name.name)
            .filter(|_| table.doubted_since.is_none())
    }

    /// Warns if a new relation would hide an existing one from queries that give no schema. Call it
    /// before the new one is added.
    pub(super) fn check_hiding(&mut self, schema: &str, name: &str) {
        let path = &self.world.initial_settings.search_path;
        let behind = path.iter().skip_while(|own| *own != schema).skip(1);
        let is_visible = |id: &Id| {
            self.world.relations.all(&Name::unqualified(name), &self.world.initial_settings).first()
                == Some(&id)
        };
        let hidden = behind
            .filter_map(|own| self.world.relations.get(own, name).copied())
            .find(|id| !is_new(*id) && is_visible(id));
        if let Some(id) = hidden.filter(|_| schema != TEMPORARY) {
            let change = format!(
                "Queries that name {} without its schema now find {}.",
                self.world.name_of(id),
                qualified(schema, name)
            );
            self.warn_while(change, move |this| this.world.has_table(id));
        }
    }
}
