//! Cuts a function's body into its statements and conditions. The parser does not know all of
//! PL/pgSQL, so each piece is turned into the plain query that it runs.

use crate::{
    analysis::forecast::{
        meter::Meter,
        world::{Field, Routine, Words, World, words_in},
    },
    sql::{Identifier, Kind, Node, Token, TokenKind, Tree, dotted_names, parse_statement, tokens},
};

/// Reading a byte of a body takes about as long as this many steps.
const BYTE_STEPS: usize = 12;
/// A longer body is judged by its words alone, since a tree takes much memory.
const MOST_PARSED_BYTES: usize = 200_000;
const QUERIES: [&str; 8] =
    ["select", "with", "insert", "update", "delete", "merge", "values", "table"];

pub struct Body {
    pub(super) pieces: Vec<Piece>,
}

/// One statement, declaration or condition of a body.
#[derive(Default)]
pub(super) struct Piece {
    pub text: String,
    /// These are the words outside the piece's strings.
    pub words: Words,
    pub in_strings: Words,
    /// This is `None` if the piece is not a query, or does not parse.
    pub query: Option<Node>,
    /// This is true if the query's rows are the function's result.
    pub is_returned: bool,
    /// The piece declares or sets these variables.
    pub targets: Vec<String>,
    /// This is the text of the type, if the piece is a declaration.
    pub declared_as: Option<String>,
}

impl Body {
    /// Cuts up the routine's body. The result is empty once the meter is exhausted.
    pub fn of(routine: &Routine, meter: &Meter) -> Self {
        let text = routine.body.as_deref().unwrap_or_default();
        meter.charge_work(BYTE_STEPS * text.len());
        let text = if meter.is_exhausted() { "" } else { text };
        let is_sql = routine.language == "sql";
        let is_parsed =
            (is_sql || routine.language == "plpgsql") && text.len() <= MOST_PARSED_BYTES;
        let (mut pieces, mut current) = (Vec::new(), Vec::<Token>::new());
        let (mut depth, mut is_declaring) = (0_usize, false);
        for token in tokens(text) {
            let is_merge =
                || current.first().is_some_and(|first| first.is_any_keyword(&["merge", "with"]));
            let opens_block = !is_sql
                && depth == 0
                && token.is_any_keyword(&["declare", "begin", "then", "else", "loop"])
                && !is_merge();
            if token.kind == TokenKind::Semi || opens_block {
                pieces.extend(Piece::of(text, &current, is_declaring, is_parsed));
                is_declaring = token.is_keyword("declare") || (is_declaring && !opens_block);
                (current, depth) = (Vec::new(), 0);
                continue;
            }
            // A CASE that starts a piece is a statement, whose branches are pieces of their own.
            if token.kind == TokenKind::OpenParen
                || (token.is_keyword("case") && !current.is_empty())
            {
                depth += 1;
            } else if token.kind == TokenKind::CloseParen || token.is_keyword("end") {
                depth = depth.saturating_sub(1);
            }
            current.push(token);
        }
        pieces.extend(Piece::of(text, &current, is_declaring, is_parsed));
        if let Some(last) = pieces.last_mut().filter(|_| is_sql) {
            last.is_returned = true;
        }
        Self { pieces }
    }

    /// Gives the number of arguments in each call of a function of that name.
    pub fn calls_of(&self, name: &str) -> Vec<usize> {
        let pieces = self.pieces.iter().filter(|piece| piece.words.contains_key(name));
        let calls = pieces.filter_map(|piece| piece.query.as_ref()).flat_map(Tree::calls);
        calls.filter(|(called, _)| called.name == name).map(|(_, count)| count).collect()
    }

    pub(super) fn variables(&self, world: &World, routine: &Routine) -> Vec<Field> {
        let arguments = routine.names.iter().zip(&routine.arguments);
        let arguments =
            arguments.map(|(name, own)| Field { name: name.clone(), data_type: own.unmodified() });
        let declared = self.pieces.iter().filter_map(|piece| {
            let cast = parse_statement(&format!("SELECT NULL::{}", piece.declared_as.as_ref()?));
            let written = cast
                .filter(|cast| !cast.has_descendant(Kind::BIN_EXPR))
                .and_then(|cast| cast.descendants_of(Kind::CAST_EXPR).pop()?.type_name());
            let data_type = written.and_then(|name| world.types.written(&name, &world.settings));
            Some(Field {
                name: piece.targets.first()?.clone(),
                data_type: data_type.unwrap_or_default(),
            })
        });
        // In a SQL function, the result's columns are not variables.
        let outputs = routine.outputs.iter().filter(|_| routine.language != "sql").cloned();
        arguments.chain(outputs).chain(declared).collect()
    }
}

impl Piece {
    fn of(body: &str, all: &[Token], is_declaration: bool, is_parsed: bool) -> Option<Self> {
        let span =
            |some: &[Token]| Some(body.get(some.first()?.start..some.last()?.end())?.to_owned());
        let (first, rest) = all.split_first()?;
        let mut piece = Self { text: span(all)?, ..Self::default() };
        for (name, _) in dotted_names(&piece.text) {
            piece.words.entry(name.name).or_default().insert(name.schema);
        }
        let strings: Vec<&str> =
            all.iter().filter(|token| token.string().is_some()).map(|token| token.text).collect();
        piece.in_strings = words_in(&strings.join(" , "));

        let after = |keyword: &str| {
            rest.get(rest.iter().position(|token| token.is_keyword(keyword))? + 1..)
        };
        let assigned =
            all.iter().position(|token| token.kind == TokenKind::Eq || token.is_keyword("default"));
        let (mut is_value, mut sql) = (false, Some(all));
        if is_declaration {
            piece.targets = names(all.get(..1)?);
            let is_type = |token: &&Token| {
                !matches!(token.kind, TokenKind::Colon | TokenKind::Eq)
                    && !token.is_any_keyword(&["default", "not"])
            };
            piece.declared_as = span(rest.get(..rest.iter().take_while(is_type).count())?);
            (is_value, sql) = match after("for").filter(|_| piece.words.contains_key("cursor")) {
                Some(query) => (false, Some(query)),
                None => (true, assigned.and_then(|at| all.get(at + 1..))),
            };
        } else if first.is_keyword("return")
            && rest.first().is_some_and(|next| next.is_keyword("query"))
        {
            (piece.is_returned, sql) = (true, after("query"));
        } else if first.is_any_keyword(&[
            "return", "perform", "call", "if", "elsif", "while", "when", "assert",
        ]) {
            let skipped = usize::from(rest.first().is_some_and(|next| next.is_keyword("next")));
            (is_value, sql) = (true, rest.get(skipped..));
        } else if first.is_keyword("for") {
            let head = rest.iter().take_while(|token| !token.is_keyword("in")).count();
            (piece.targets, sql) = (names(rest.get(..head)?), after("in"));
        } else if first.is_keyword("open") {
            sql = after("for");
        } else if let Some(at) = assigned
            .filter(|at| *at <= 4 && !first.is_any_keyword(&QUERIES) && !first.is_keyword("set"))
        {
            (piece.targets, is_value, sql) = (names(all.get(..1)?), true, all.get(at + 1..));
        }

        let sql = sql.unwrap_or_default();
        let (before, targets, behind) = split_into(sql);
        piece.targets.extend(names(targets));
        let is_query = is_value
            || sql.first().is_some_and(|first| {
                first.is_any_keyword(&QUERIES) || first.kind == TokenKind::OpenParen
            });
        if let Some(before) = span(before).filter(|_| is_query && is_parsed) {
            let start = if is_value { "SELECT " } else { "" };
            piece.query =
                parse_statement(&format!("{start}{before} {}", span(behind).unwrap_or_default()));
        }
        Some(piece)
    }
}

/// Splits a statement into what comes before `INTO`, the variables after it, and the rest.
fn split_into<'a, 'b>(all: &'a [Token<'b>]) -> (&'a [Token<'b>], &'a [Token<'b>], &'a [Token<'b>]) {
    let is_clause = |pair: &[Token]| matches!(pair, [before, own] if own.is_keyword("into") && !before.is_any_keyword(&["insert", "merge"]));
    let Some((before, [_, rest @ ..])) =
        all.windows(2).position(is_clause).and_then(|at| all.split_at_checked(at + 1))
    else {
        return (all, &[], &[]);
    };
    let rest = rest
        .get(usize::from(rest.first().is_some_and(|first| first.is_keyword("strict")))..)
        .unwrap_or_default();
    let separators = rest
        .iter()
        .skip(1)
        .step_by(2)
        .take_while(|token| matches!(token.kind, TokenKind::Comma | TokenKind::Dot));
    let (targets, behind) =
        rest.split_at_checked(2 * separators.count() + 1).unwrap_or((rest, &[]));
    (before, targets, behind)
}

fn names(some: &[Token]) -> Vec<String> {
    some.iter().filter_map(Identifier::of).map(|name| name.plain()).collect()
}
