//! Works out which function or operator a call means, and which casts Postgres adds by itself. The
//! rules are those of the chapter "Type Conversion" in Postgres's manual.

use super::{DataType, Routine, Types, Volatility, oid};

/// A test of an argument's type against the type that an overload takes in its place.
type Test<'a> = &'a dyn Fn(&DataType, &DataType) -> bool;

/// One meaning of a function's name or an operator's symbol.
#[derive(Clone)]
pub struct Overload {
    pub arguments: Vec<DataType>,
    pub result: DataType,
    /// This is `None` if the planner may inline the body and find it immutable, though it is not
    /// declared so.
    pub is_immutable: Option<bool>,
}

impl Routine {
    pub fn as_overload(&self, count: usize) -> Overload {
        let is_immutable = self.volatility == Volatility::Immutable;
        let is_built_in = self.schema == "pg_catalog" && !self.name.starts_with("quote_");
        Overload {
            arguments: self.argument_types_for(count),
            result: self.result.unmodified(),
            is_immutable: Some(is_immutable)
                .filter(|_| is_immutable || !self.may_inline || is_built_in),
        }
    }
}

impl Types {
    /// Gives the type's letter in `pg_type.typcategory`, or `None` if the type is not known.
    pub fn category(&self, of: &DataType) -> Option<char> {
        let base = self.base(of);
        let own = self.by_id.get(&base.id)?.category;
        Some(if base.is_array { 'A' } else { own })
    }

    /// Finds the overloads that Postgres could choose for arguments of those types. There is
    /// exactly one if every type is known and the call is valid.
    pub fn choose<'a>(&self, all: &'a [Overload], given: &[DataType]) -> Vec<&'a Overload> {
        let given: Vec<&DataType> = given.iter().map(|own| self.base(own)).collect();
        let count = |one: &Overload, holds: Test| {
            given.iter().zip(&one.arguments).filter(|(from, to)| holds(from, to)).count()
        };
        let fits = |one: &&Overload| {
            // Next to an `anyarray`, an `anyelement` stands for one of that array's elements.
            let has_array = one.arguments.iter().any(|own| self.polymorphic(own) == Some(true));
            let is_element = |to: &DataType| has_array && self.polymorphic(to) == Some(false);
            count(one, &|from, to| self.coerces(from, to) && !(from.is_array && is_element(to)))
                == given.len()
        };
        let mut left: Vec<&Overload> = all.iter().filter(fits).collect();
        if given.iter().any(|own| self.category(own).is_none()) {
            return left;
        }
        let typed: Vec<_> = given.iter().filter(|own| own.id != oid::LITERAL).collect();
        let only = typed.first().filter(|first| typed.iter().all(|own| own.is_like(first)));
        let is_preferred = |to: &DataType| {
            self.by_id.get(&to.id).is_some_and(|own| own.is_preferred && !to.is_array)
        };
        let is_for_literal = |from: &DataType| from.id == oid::LITERAL;
        let rules: [Test; 5] = [
            &|from, to| from.is_like(to),
            &|from, to| {
                from.is_like(to) || (is_preferred(to) && self.category(from) == self.category(to))
            },
            &|from, to| is_for_literal(from) && only.is_some_and(|only| only.is_like(to)),
            &|from, to| is_for_literal(from) && self.category(to) == Some('S'),
            &|from, to| is_for_literal(from) && is_preferred(to),
        ];
        for rule in rules {
            let best = left.iter().map(|one| count(one, rule)).max();
            left.retain(|one| Some(count(one, rule)) == best);
        }
        left
    }

    /// Gives the type of the result. A polymorphic one, such as `anyelement`, is taken from the
    /// arguments.
    pub fn result_of(&self, one: &Overload, given: &[DataType]) -> DataType {
        let Some(is_array) = self.polymorphic(&one.result) else { return one.result.clone() };
        let mut elements = given.iter().zip(&one.arguments).filter_map(|(own, taken)| {
            let takes_array = self.polymorphic(taken).filter(|_| own.id != oid::LITERAL)?;
            Some(DataType { is_array: own.is_array && !takes_array, ..DataType::of(own.id) })
        });
        let first = elements.next().filter(|first| elements.all(|other| other == *first));
        let is_plain = one
            .arguments
            .iter()
            .chain([&one.result])
            .all(|own| !self.built_in(own).contains("range"));
        let found = first.filter(|_| is_plain).unwrap_or_default();
        DataType { is_array: found.is_known() && (found.is_array || is_array), ..found }
    }

    /// Finds the one type to which Postgres converts the branches of a `CASE` or a `UNION`.
    pub fn common(&self, all: &[DataType]) -> DataType {
        let Some(first) = all.iter().find(|own| own.id != oid::LITERAL) else {
            return DataType::of(oid::TEXT);
        };
        if all.iter().all(|own| own == first) {
            return first.clone();
        } else if all.iter().all(|own| own.is_like(first)) {
            return first.unmodified();
        } else if all.iter().any(|own| self.category(own).is_none()) {
            return DataType::default();
        }
        let typed = all.iter().filter(|own| own.id != oid::LITERAL).map(|own| self.base(own));
        let chosen = typed.reduce(|so_far, next| {
            let is_preferred =
                !so_far.is_array && self.by_id.get(&so_far.id).is_some_and(|own| own.is_preferred);
            let widens = !is_preferred && self.coerces(so_far, next) && !self.coerces(next, so_far);
            if widens { next } else { so_far }
        });
        chosen.map(DataType::unmodified).unwrap_or_default()
    }

    /// Says whether the cast gives the same value in every session, or `None` if that is not known.
    pub fn is_cast_immutable(&self, from: &DataType, to: &DataType) -> Option<bool> {
        let (from, to) = (self.base(from), self.base(to));
        if from.is_like(to) || from.id == oid::LITERAL {
            return Some(true).filter(|_| from.is_known());
        }
        let (old, new) = (self.by_id.get(&from.id)?, self.by_id.get(&to.id)?);
        let direct = self.casts.get(&(from.id, to.id)).and_then(|cast| cast.is_immutable);
        Some(
            from.is_array == to.is_array
                && direct.unwrap_or(old.is_printed_alike && new.is_read_alike),
        )
    }

    /// Says whether a column of one type is sure to refuse a value of the other.
    pub fn cannot_store(&self, value: &DataType, column: &DataType) -> bool {
        let is_plain = |of: &DataType| self.category(of).is_some_and(|own| !"CPX".contains(own));
        is_plain(value) && is_plain(column) && !self.has_assignment_cast(value, column)
    }

    /// Says whether Postgres may convert one type to the other within an expression, without a
    /// written cast.
    pub fn coerces(&self, from: &DataType, to: &DataType) -> bool {
        let (from, to) = (self.base(from), self.base(to));
        let Some(category) = self.category(from).filter(|own| *own != 'X') else { return true };
        match self.built_in(to) {
            _ if from.is_like(to) || !to.is_known() => true,
            "any" | "anyelement" | "anycompatible" => true,
            "anyarray" | "anycompatiblearray" => category == 'A',
            "anynonarray" | "anycompatiblenonarray" => category != 'A',
            "anyenum" => category == 'E',
            "record" => category == 'C' || category == 'P',
            name if name.starts_with("any") => {
                category == 'R' && name.contains("multi") == self.built_in(from).contains("multi")
            }
            _ => self.has_cast(from, to, |cast| cast.is_implicit),
        }
    }

    /// Says whether a polymorphic type stands for an array. Any other type gives `None`.
    fn polymorphic(&self, of: &DataType) -> Option<bool> {
        let name = self.built_in(of);
        (name.starts_with("any") && name != "any")
            .then(|| name.ends_with("array") && !name.ends_with("nonarray"))
    }
}
