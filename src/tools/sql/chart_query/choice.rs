//! Which columns go on which axis, and the kind of chart.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    db::Rows,
    output::{Failure, markdown, shorten},
    values::{Scalar, Shape, Type},
};

/// More cannot be told apart. The view draws no more either.
pub const MOST_SERIES: usize = 20;
const MOST_COLUMNS_NAMED: usize = 30;

/// What the caller asked for.
#[derive(Deserialize)]
pub struct Wishes<'a> {
    kind: &'a str,
    x: Option<&'a str>,
    y: Vec<&'a str>,
    series: Option<&'a str>,
    title: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Chart<'a> {
    kind: &'a str,
    x: String,
    x_scale: Scale,
    y: Vec<String>,
    series: Option<String>,
    title: Option<&'a str>,
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Scale {
    Time,
    Number,
    Label,
}

struct Column<'r> {
    place: usize,
    name: String,
    of: &'r Type,
}

struct Columns<'r> {
    rows: &'r Rows,
    all: Vec<Column<'r>>,
}

impl<'a> Chart<'a> {
    pub fn choose(rows: &Rows, wishes: &Wishes<'a>) -> Result<Self, Failure> {
        let columns = Columns::of(rows);
        let x = wishes.x.map(|name| columns.named("x", name)).transpose()?;
        let series = wishes.series.map(|name| columns.named("series", name)).transpose()?;
        let mut y = columns.measures(&wishes.y)?;
        let mut free: Vec<&Column> = columns.all.iter().filter(|one| one.is_plain()).collect();
        free.retain(|one| !y.iter().chain(&series).any(|taken| taken.place == one.place));

        let x = x.or_else(|| columns.default_x(&free, !y.is_empty(), wishes.kind == "scatter"));
        let x = x.ok_or_else(|| columns.refusal("This result has no column for x."))?;
        free.retain(|one| one.place != x.place);
        if y.is_empty() {
            y = numbers(&free);
        }
        if y.is_empty() {
            return Err(columns.refusal("This result has no column of numbers for y."));
        }
        let series = series.or_else(|| columns.default_series(&free, x));
        let kind = match (wishes.kind, x.scale()) {
            ("auto", Scale::Time) => "line",
            ("auto", Scale::Label) => "bar",
            ("auto", Scale::Number) => "scatter",
            (kind, _) => kind,
        };

        let mut notes = Vec::new();
        let count = y.len() * series.map_or(1, |series| columns.distinct(&[series]));
        if count > MOST_SERIES {
            notes.push(format!(
                "Only the first {MOST_SERIES} of {count} series are drawn. Filter, or group the rest."
            ));
        }
        let key: Vec<&Column> = [x].into_iter().chain(series).collect();
        if kind != "scatter" && columns.distinct(&key) < rows.count() {
            notes.push(format!(
                "Some rows have the same {}. Each is drawn, and none are added up.",
                markdown::code(&x.name)
            ));
        }
        Ok(Self {
            kind,
            x: x.name.clone(),
            x_scale: x.scale(),
            y: y.iter().take(MOST_SERIES).map(|column| column.name.clone()).collect(),
            series: series.map(|column| column.name.clone()),
            title: wishes.title.map(str::trim),
            notes,
        })
    }
}

/// As Markdown.
impl fmt::Display for Chart<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let y: Vec<String> = self.y.iter().map(|name| markdown::code(name)).collect();
        write!(out, "A {} chart of {} by {}", self.kind, y.join(", "), markdown::code(&self.x))?;
        if let Some(series) = &self.series {
            write!(out, " for each {}", markdown::code(series))?;
        }
        out.write_str(", if this client shows views.")
    }
}

impl<'r> Columns<'r> {
    fn of(rows: &'r Rows) -> Self {
        let named = rows.distinct_names().into_iter().zip(&rows.types).enumerate();
        Self { rows, all: named.map(|(place, (name, of))| Column { place, name, of }).collect() }
    }

    /// Spelled so, or else the only one that differs in no more than case, quotes and spaces.
    fn find(&self, name: &str) -> Option<&Column<'r>> {
        let bare = name.trim().trim_matches(['"', '`']);
        let exact = |name: &str| self.all.iter().find(|one| one.name == name);
        let mut alike =
            self.all.iter().filter(|one| one.name.to_lowercase() == bare.to_lowercase());
        exact(name).or(exact(bare)).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    fn named(&self, argument: &str, name: &str) -> Result<&Column<'r>, Failure> {
        self.find(name).ok_or_else(|| {
            let name = serde_json::json!(shorten(name, 100));
            self.refusal(&format!("The argument `{argument}` names {name}, which is no column."))
        })
    }

    fn measures(&self, names: &[&str]) -> Result<Vec<&Column<'r>>, Failure> {
        let names = names.iter().flat_map(|&name| match self.find(name) {
            Some(_) => vec![name],
            None => name.split(',').collect(),
        });
        let mut measures: Vec<&Column> = Vec::new();
        for name in names {
            let column = self.named("y", name)?;
            if column.scale() != Scale::Number {
                return Err(self.refusal(&format!("{column} holds no numbers, so it cannot be y.")));
            }
            if measures.iter().all(|other| other.place != column.place) {
                measures.push(column);
            }
        }
        Ok(measures)
    }

    fn default_x<'c>(
        &self,
        free: &[&'c Column<'r>],
        has_y: bool,
        is_scatter: bool,
    ) -> Option<&'c Column<'r>> {
        let first = |scale| free.iter().copied().find(|one| one.scale() == scale);
        let (time, label) = (first(Scale::Time), first(Scale::Label));
        // Another number must be left for y.
        let spare = |numbers: Vec<&'c Column<'r>>| {
            numbers.first().copied().filter(|_| has_y || numbers.len() > 1)
        };
        let measure = spare(numbers(free));
        let number = spare(free.iter().copied().filter(|one| one.is_number()).collect());
        let names_rows = |label: &&Column| {
            time.is_none_or(|time| label.place < time.place)
                && self.distinct(&[label]) == self.rows.count()
        };
        // As in `year, region, total`.
        let leading = number.filter(|number| label.is_none_or(|label| number.place < label.place));
        let leading = measure.filter(|_| leading.is_some());
        measure
            .filter(|_| is_scatter)
            .or(label.filter(names_rows))
            .or(time)
            .or(leading)
            .or(label)
            .or(number)
    }

    fn default_series<'c>(&self, free: &[&'c Column<'r>], x: &Column) -> Option<&'c Column<'r>> {
        let rows = self.rows.count();
        let x_repeats = self.distinct(&[x]) < rows;
        let splits = |one: &&Column| match self.distinct(&[one]) {
            ..2 => false,
            _ if x_repeats && self.distinct(&[x, one]) == rows && x.scale() == Scale::Time => true,
            count => {
                count <= MOST_SERIES && (x_repeats || x.scale() != Scale::Label && count < rows)
            }
        };
        free.iter().copied().filter(|one| one.scale() == Scale::Label).find(splits)
    }

    fn distinct(&self, columns: &[&Column]) -> usize {
        let key = |row| -> Vec<Option<&str>> {
            columns.iter().map(|one| self.rows.texts(row).nth(one.place).flatten()).collect()
        };
        (0..self.rows.count()).map(key).collect::<HashSet<_>>().len()
    }

    fn refusal(&self, problem: &str) -> Failure {
        let first = self.all.iter().take(MOST_COLUMNS_NAMED).map(Column::to_string);
        let columns = match self.all.len() {
            0 => "none".into(),
            1..=MOST_COLUMNS_NAMED => first.collect::<Vec<_>>().join(", "),
            _ => first.collect::<Vec<_>>().join(", ") + " and more",
        };
        Failure::new(format!("{problem} Its columns: {columns}.")).advise(
            "A chart needs two columns or more: a date, time, label or number for x, and a number for y, as in \
             SELECT status, count(*) FROM orders GROUP BY 1. Cast money or text to numeric, and turn an \
             interval into extract(epoch FROM ...).",
        )
    }
}

/// Without the identifiers, unless there is nothing else.
fn numbers<'c, 'r>(columns: &[&'c Column<'r>]) -> Vec<&'c Column<'r>> {
    let all = columns.iter().copied().filter(|one| one.is_number());
    let (identifiers, measures): (Vec<_>, Vec<_>) = all
        .partition(|one| one.name == "id" || one.name.ends_with("_id") || one.name.ends_with("Id"));
    if measures.is_empty() { identifiers } else { measures }
}

impl Column<'_> {
    /// Postgres reports a domain as its base type.
    fn scale(&self) -> Scale {
        match self.of.name.as_str() {
            "int2" | "int4" | "int8" | "float4" | "float8" | "numeric" => Scale::Number,
            "date" | "timestamp" | "timestamptz" => Scale::Time,
            _ => Scale::Label,
        }
    }

    fn is_number(&self) -> bool {
        self.scale() == Scale::Number
    }

    /// Others are on a chart only if asked for.
    fn is_plain(&self) -> bool {
        !matches!(self.of.shape, Shape::Array { .. } | Shape::Scalar(Scalar::Json | Scalar::Bytes))
    }
}

impl fmt::Display for Column<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", serde_json::json!(self.name), self.of.name)
    }
}
