//! The kind of chart that suits the chosen columns, or a table where none would be honest.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    choice::{Choice, Chosen, MOST_SERIES, Wishes},
    columns::Columns,
    field::{Field, Role, tell_rows_apart},
    measures::{are_shares, leading, panels, share_a_scale},
    periods::Period,
};
use crate::output::Failure;

pub const WHAT_A_CHART_NEEDS: &str = "A chart needs a date, time, label or number for x, and a number for y, as in \
                                      SELECT status, count(*) FROM orders GROUP BY 1. Cast text to numeric.";
/// More bars over labels than this are a list, which a table shows better.
const MOST_BARS: usize = 300;
/// More bars along a scale than this read better as a line.
const MOST_STEP_BARS: usize = 60;
const MOST_PERIOD_BARS: usize = 8;
const MOST_FIGURES: usize = 12;

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Line,
    Bar,
    Scatter,
    /// The values of a single row, in large type.
    Number,
    Table,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Time,
    Number,
    Label,
}

pub struct Chart<'c> {
    pub kind: Kind,
    /// A number and a table have no plot.
    pub plot: Option<Plot<'c>>,
    /// This tells the model why there is no chart, and how to get one.
    pub advice: Option<String>,
    title: Option<&'c str>,
}

pub struct Plot<'c> {
    pub x: Chosen<'c>,
    pub scale: Scale,
    pub series: Option<Chosen<'c>>,
    pub y: Vec<&'c Field<'c>>,
    /// These measures are not drawn, though the caller did not choose between them.
    pub left_out: Vec<&'c Field<'c>>,
    /// Bars are stacked only if they are shares of a whole.
    pub is_stacked: bool,
}

impl<'c> Chart<'c> {
    pub fn choose(columns: &'c Columns<'c>, wishes: &Wishes<'c>) -> Result<Self, Failure> {
        let Choice { x, series, measures, has_row_ids } = Choice::of(columns, wishes)?;
        let title = wishes.title.map(str::trim);
        let without_plot = |kind, advice| Ok(Self { kind, plot: None, advice, title });
        let asked = match wishes.kind {
            "line" => Some(Kind::Line),
            "bar" => Some(Kind::Bar),
            "scatter" => Some(Kind::Scatter),
            _ => None,
        };
        let is_free = asked.is_none() && wishes.x.is_none();
        if columns.rows == 1
            && (1..=MOST_FIGURES).contains(&columns.all.len())
            && (is_free || x.is_none())
        {
            return without_plot(Kind::Number, None);
        }
        let Some(x) = x.filter(|_| !measures.is_empty()) else {
            let lack = if measures.is_empty() { "of numbers for y" } else { "for x" };
            let advice = format!("This result has no column {lack}. {WHAT_A_CHART_NEEDS}");
            return without_plot(Kind::Table, Some(advice));
        };

        let scale = scale_of(&x, &measures);
        let mut plot =
            Plot { x, scale, series, y: measures, left_out: Vec::new(), is_stacked: false };
        if wishes.y.is_empty() && plot.series.is_some() {
            plot.keep_beside_leading(|_, _| false);
        }
        plot.is_stacked = plot.has_shares();
        let kind = asked.unwrap_or_else(|| plot.kind(has_row_ids));
        if wishes.y.is_empty() && kind == Kind::Bar {
            plot.keep_beside_leading(share_a_scale);
        }
        plot.left_out.extend(plot.y.split_off(plot.y.len().min(MOST_SERIES)));
        match plot.objection(wishes).filter(|_| asked.is_none()) {
            Some(advice) => without_plot(Kind::Table, Some(advice)),
            None => Ok(Self { kind, plot: Some(plot), advice: None, title }),
        }
    }

    /// Gives the `chart` field of a result.
    pub fn summary(&self) -> Value {
        let plot = self.plot.as_ref();
        let x = plot.map_or(&[][..], |plot| &plot.x.names);
        let series = plot.and_then(|plot| plot.series.as_ref()).map_or(&[][..], |one| &one.names);
        json!({
            "kind": self.kind,
            "x": x.first(),
            "x_columns": x,
            "x_scale": plot.map(|plot| plot.scale),
            "x_period": plot.and_then(|plot| plot.x.period()),
            "y": plot.iter().flat_map(|plot| &plot.y).flat_map(|y| &y.names).collect::<Vec<_>>(),
            "series": series.first(),
            "series_columns": series,
            "title": self.title,
        })
    }
}

impl<'c> Plot<'c> {
    /// Whether some rows would be drawn at the same x in the same series.
    pub fn has_repeats(&self) -> bool {
        let key: Vec<&Field> = [&*self.x].into_iter().chain(self.series.as_deref()).collect();
        !tell_rows_apart(&key)
    }

    pub fn groups(&self) -> usize {
        self.series.as_ref().map_or(1, |series| series.distinct)
    }

    fn kind(&self, has_row_ids: bool) -> Kind {
        let (places, series) = (self.x.distinct, self.groups() * self.y.len());
        let suits_bars = |most| places <= most && series <= 3 && panels(&self.y).len() == 1;
        let period = self.x.period();
        match self.scale {
            Scale::Label => Kind::Bar,
            _ if self.has_repeats() => Kind::Scatter,
            _ if self.is_stacked && places <= MOST_STEP_BARS => Kind::Bar,
            Scale::Time if period.is_none() && has_row_ids => Kind::Scatter,
            Scale::Time
                if period.is_some_and(|one| one <= Period::Quarter)
                    && suits_bars(MOST_PERIOD_BARS) =>
            {
                Kind::Bar
            }
            Scale::Time if period.is_some() && suits_bars(2) => Kind::Bar,
            Scale::Time => Kind::Line,
            Scale::Number if self.x.role == Role::Measure && !self.x.has_steps() => Kind::Scatter,
            Scale::Number if suits_bars(MOST_STEP_BARS) => Kind::Bar,
            Scale::Number => Kind::Line,
        }
    }

    /// Says why the default chart would mislead or be illegible, and which arguments would help.
    fn objection(&self, wishes: &Wishes) -> Option<String> {
        let x = &*self.x;
        let crowd = self
            .series
            .as_deref()
            .filter(|_| wishes.series.is_none() && self.groups() > MOST_SERIES);
        if let Some(series) = crowd {
            let (count, argument) = (series.distinct, json!(series.names.join(", ")));
            return Some(format!(
                "{series} makes {count} series, and only {MOST_SERIES} can be told apart. Filter or group them, \
                 or pass series: {argument} to draw the largest."
            ));
        }
        if self.scale != Scale::Label {
            return None;
        }
        if self.has_repeats() {
            return Some(format!(
                "Some rows have the same {x}, and no column tells them apart. Add them up with GROUP BY, \
                 or pass kind: \"scatter\" to draw each row."
            ));
        }
        let bars = x.distinct * (self.groups() * self.y.len()).min(MOST_SERIES);
        (bars > MOST_BARS).then(|| {
            format!(
                "{x} would make {bars} bars, and only {MOST_BARS} are drawn unasked. Use GROUP BY, or ORDER BY \
                 with LIMIT, or pass kind: \"bar\"."
            )
        })
    }

    fn has_shares(&self) -> bool {
        let is_split = self.groups() > 1 && self.groups() <= MOST_SERIES && !self.has_repeats();
        is_split && matches!(self.y.as_slice(), [only] if are_shares(only, &self.x))
    }

    fn keep_beside_leading(&mut self, belongs: fn(&Field, &Field) -> bool) {
        // A share is worked out from the other measures, so it is what the query is for.
        let share =
            self.y.iter().copied().find(|one| self.series.is_some() && are_shares(one, &self.x));
        let Some(leading) = share.or(leading(&self.y)) else { return };
        let (kept, rest): (Vec<_>, Vec<_>) =
            self.y.iter().partition(|one| one.overlaps(leading) || belongs(leading, one));
        self.y = kept;
        self.left_out.extend(rest);
    }
}

fn scale_of(x: &Field, measures: &[&Field]) -> Scale {
    // In a top ten, the order of the rows matters more than that of the numbers that name them.
    let names_ranks = x.is_whole()
        && x.is_unique()
        && x.distinct <= MOST_STEP_BARS
        && !x.numbers().is_sorted()
        && !x.is_ranking()
        && measures.iter().any(|measure| measure.is_ranking());
    match x.role {
        Role::Time => Scale::Time,
        Role::Step | Role::Measure if !names_ranks => Scale::Number,
        Role::Identifier if x.distinct > MOST_BARS => Scale::Number,
        _ => Scale::Label,
    }
}

/// Describes the chart as Markdown.
impl fmt::Display for Chart<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            Kind::Line => "line",
            Kind::Bar => "bar",
            _ => "scatter",
        };
        match &self.plot {
            Some(plot) => {
                write!(out, "A {kind} chart of {} by {}", listed(&plot.y), *plot.x)?;
                plot.series.iter().try_for_each(|series| write!(out, " for each {}", **series))?;
            }
            None if self.kind == Kind::Number => out.write_str("The row's values in large type")?,
            None => out.write_str("A table and no chart")?,
        }
        out.write_str(", if this client shows views.")
    }
}

/// Names the fields as Markdown.
pub fn listed(fields: &[&Field]) -> String {
    let names: Vec<String> = fields.iter().take(MOST_SERIES).map(|one| one.to_string()).collect();
    names.join(", ") + if fields.len() > MOST_SERIES { " and more" } else { "" }
}
