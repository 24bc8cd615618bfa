//! Checks whether a function's body would run, and would give what the function says that it
//! returns.

use super::{Analyser, Body, Fault};
use crate::{
    analysis::forecast::world::{DataType, Field, Routine, World, oid},
    sql::{Node, quote_if_needed},
};

impl Analyser<'_> {
    /// Checks that the rows of `query` fit the routine's declared result.
    fn fault_of_result(&self, routine: &Routine, query: &Node) -> Option<Fault> {
        let types = &self.world.types;
        let is_sql = routine.language == "sql";
        let given =
            if is_sql { self.untyped_result_columns(query)? } else { self.result_columns(query)? };
        let relation =
            types.by_id.get(&routine.result.id)?.relation.filter(|_| !routine.result.is_array);
        let wanted: Vec<Field> = match relation {
            _ if routine.outputs.len() > 1 => routine.outputs.clone(),
            Some(relation) => self.fields_of(relation)?.to_vec(),
            None if matches!(types.category(&routine.result)?, 'P' | 'C') => return None,
            None => vec![Field { name: String::new(), data_type: routine.result.clone() }],
        };
        // A function in SQL may give the whole row as one value.
        let may_be_row =
            |field: &Field| types.category(&field.data_type).is_none_or(|own| "CPX".contains(own));
        if is_sql && given.len() == 1 && given.iter().all(may_be_row) {
            return None;
        } else if given.len() != wanted.len() {
            return Some(Fault::new(
                format!(
                    "Its query gives {} columns, and its result has {}.",
                    given.len(),
                    wanted.len()
                ),
                None,
            ));
        }
        let differs = |(own, wanted): &(&DataType, &DataType)| match is_sql {
            true => types.cannot_store(own, wanted),
            false => {
                types.category(own).is_some_and(|own| own != 'P')
                    && types.category(wanted).is_some_and(|own| own != 'P')
                    && (!own.is_like(wanted) || (!wanted.modifiers.is_empty() && own != wanted))
            }
        };
        let (own, wanted) = given
            .iter()
            .zip(&wanted)
            .find(|(own, wanted)| differs(&(&own.data_type, &wanted.data_type)))?;
        let (gives, has) = (types.spelled(&own.data_type), types.spelled(&wanted.data_type));
        Some(Fault::new(
            format!(
                "Its query gives {} as {gives}, where its result has {has}.",
                quote_if_needed(&own.name)
            ),
            Some(&own.name),
        ))
    }
}

impl Body {
    /// Lists what Postgres would refuse when the routine is next called.
    pub fn faults(&self, world: &World, routine: &Routine) -> Vec<Fault> {
        let variables = self.variables(world, routine);
        let analyser = Analyser { variables: &variables, ..Analyser::new(world) };
        let mut faults = Vec::new();
        for piece in &self.pieces {
            let Some(query) = &piece.query else { continue };
            faults.extend(analyser.faults(query));
            if piece.is_returned && routine.result.id != oid::VOID {
                faults.extend(analyser.fault_of_result(routine, query));
            }
        }
        faults
    }

    /// Says whether we know the type of every value that the body returns from a query.
    pub fn has_known_results(&self, world: &World, routine: &Routine) -> bool {
        let variables = self.variables(world, routine);
        let analyser = Analyser { variables: &variables, ..Analyser::new(world) };
        self.pieces.iter().filter(|piece| piece.is_returned).all(|piece| {
            let shape = piece.query.as_ref().and_then(|query| analyser.result_columns(query));
            shape.is_some_and(|fields| fields.iter().all(|field| field.data_type.is_known()))
        })
    }
}
