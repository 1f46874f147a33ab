//! Points and curves on two axes. The names stand in a column, each with a line to its point.

use leakmeter_messages::wording::joined;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::AxisScale;
use super::canvas::{Area, Drawing, GRID, INK, MUTED, Pixel, SERIES, Tooltip, WIDTH, chart, font};
use super::labels::{self, COLUMN, Label};
use crate::model::Block;

const LEAST_HEIGHT: i32 = 310;
/// With many names, a taller picture keeps their lines apart, and the first screen still has room for it.
const ROOMY_HEIGHT: i32 = 400;
const MARGIN: i32 = 8;
const RADIUS: i32 = 4;
/// Markers nearer than so many pixels would cover each other.
const NEAR: i32 = 6;
const NAMES_FROM: i32 = WIDTH as i32 - COLUMN;

pub struct PlotPoint {
    pub x: f64,
    pub y: f64,
    /// Its figures, and what they rest on.
    pub tooltip: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Emphasis {
    Leading,
    Compared,
    NotCompared,
}

/// With several points, they are joined in order.
pub struct Series {
    pub name: String,
    pub standing: Emphasis,
    pub points: Vec<PlotPoint>,
}

/// A series that has its places in the picture.
struct Placed<'a> {
    series: &'a Series,
    colour: RGBColor,
    pixels: Vec<Pixel>,
    label: Label,
}

/// `limit` draws a named vertical line.
pub fn plot(
    caption: &str,
    (x_title, x_scale): (&str, AxisScale),
    (y_title, y_scale): (&str, AxisScale),
    series: &[Series],
    limit: Option<(&str, f64)>,
) -> Block {
    let points = || series.iter().flat_map(|series| &series.points);
    if points().next().is_none() {
        return Block::nothing();
    }
    let shown = || series.iter().enumerate().filter(|(_, series)| !series.points.is_empty());
    let has_curves = series.iter().any(|series| series.points.len() > 1);
    let of_names: i32 = shown().map(|(_, series)| Label::new(&series.name).height()).sum();
    let height = (3 * of_names / 2).clamp(LEAST_HEIGHT, ROOMY_HEIGHT).max(of_names + 2 * MARGIN);
    let x_range = x_scale.range(points().map(|point| point.x).chain(limit.map(|(_, at)| at * 1.1)));
    let y_range = y_scale.range(points().map(|point| point.y));

    chart(caption, height as u32, |area| {
        let mut plot = ChartBuilder::on(area)
            .margin(MARGIN)
            .margin_left(0)
            .margin_right(COLUMN + 22)
            .x_label_area_size(40)
            .y_label_area_size(56)
            .build_cartesian_2d(x_range.clone(), y_range.clone())?;
        plot.configure_mesh()
            .x_labels(x_scale.ticks(&x_range))
            .y_labels(y_scale.ticks(&y_range))
            .x_label_formatter(&|&at| x_scale.label(at))
            .y_label_formatter(&|&at| y_scale.label(at))
            .x_desc(x_title)
            .y_desc(y_title)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(font(&MUTED))
            .axis_desc_style(font(&INK))
            .draw()?;
        if let Some((name, at)) = limit {
            let ends = [y_range.start, y_range.end].map(|y| (x_scale.place(at), y));
            plot.draw_series(DashedLineSeries::new(ends, 4, 4, MUTED.into()))?;
            let (x, y) = plot.backend_coord(&ends[0]);
            area.draw_text(name, &font(&MUTED).pos(Pos::new(HPos::Right, VPos::Bottom)), (x - 4, y - 4))?;
        }
        let pixel = |point: &PlotPoint| plot.backend_coord(&(x_scale.place(point.x), y_scale.place(point.y)));
        let mut placed = Vec::from_iter(shown().map(|(at, series)| Placed {
            series,
            colour: if has_curves { SERIES[at % SERIES.len()] } else { series.standing.colour() },
            pixels: series.points.iter().map(pixel).collect(),
            label: Label::new(&series.name),
        }));
        placed.sort_by_key(|own| own.anchor().1);
        let mut tooltips = draw_names(area, &placed, height)?;
        tooltips.extend(draw_points(area, &placed)?);
        Ok(tooltips)
    })
}

impl Emphasis {
    fn colour(self) -> RGBColor {
        match self {
            Self::Leading => SERIES[1],
            Self::Compared => SERIES[0],
            Self::NotCompared => MUTED,
        }
    }
}

impl Placed<'_> {
    /// The point that is nearest to the names.
    fn anchor(&self) -> Pixel {
        self.pixels.iter().copied().max().unwrap_or((0, 0))
    }

    fn tooltip(&self, point: &PlotPoint) -> String {
        format!("{}: {}", self.series.name, point.tooltip)
    }
}

/// `placed` is in order from the top.
fn draw_names(area: &Area, placed: &[Placed], height: i32) -> Drawing<Vec<Tooltip>> {
    let wanted = Vec::from_iter(placed.iter().map(|own| (own.anchor().1, own.label.height())));
    let mut tooltips = Vec::new();
    for (own, y) in placed.iter().zip(labels::spread(&wanted, MARGIN, height - MARGIN)) {
        let line = [own.anchor(), (NAMES_FROM - 14, y), (NAMES_FROM - 3, y)];
        area.draw(&PathElement::new(line, own.colour.mix(0.45)))?;
        let style = match own.series.standing {
            Emphasis::Leading => ("sans-serif", 15, FontStyle::Bold).into_font().color(&INK),
            Emphasis::Compared => font(&INK),
            Emphasis::NotCompared => font(&MUTED),
        };
        own.label.draw(area, (NAMES_FROM, y), HPos::Left, &style)?;
        tooltips.push(Tooltip {
            top_left: (NAMES_FROM, y - own.label.height() / 2),
            size: (COLUMN, own.label.height()),
            text: joined(own.series.points.iter().map(|point| own.tooltip(point)), "\n"),
        });
    }
    Ok(tooltips)
}

/// A point that falls on another series' becomes a ring around that, and shares its tooltip.
fn draw_points(area: &Area, placed: &[Placed]) -> Drawing<Vec<Tooltip>> {
    let mut spots: Vec<(Pixel, Vec<String>)> = Vec::new();
    for own in placed {
        let is_curve = own.pixels.len() > 1;
        if is_curve {
            area.draw(&PathElement::new(own.pixels.clone(), own.colour.stroke_width(2)))?;
        }
        let radius = if is_curve { RADIUS - 1 } else { RADIUS };
        let mut last_spot = None;
        for (point, &(x, y)) in own.series.points.iter().zip(&own.pixels) {
            let is_near =
                |&(other, _): &(Pixel, _)| (other.0 - x).pow(2) + (other.1 - y).pow(2) < NEAR * NEAR;
            let spot = spots.iter().position(is_near).unwrap_or_else(|| {
                spots.push(((x, y), Vec::new()));
                spots.len() - 1
            });
            let texts = &mut spots[spot].1;
            if texts.is_empty() {
                area.draw(&Circle::new((x, y), radius, own.colour.filled()))?;
            } else if last_spot != Some(spot) {
                let rings = texts.len().min(5) as i32;
                area.draw(&Circle::new((x, y), radius + 1 + 2 * rings, own.colour.stroke_width(1)))?;
            }
            texts.push(own.tooltip(point));
            last_spot = Some(spot);
        }
    }
    let tooltip = |((x, y), texts): (Pixel, Vec<String>)| Tooltip {
        top_left: (x - NEAR, y - NEAR),
        size: (2 * NEAR, 2 * NEAR),
        text: texts.join("\n"),
    };
    Ok(spots.into_iter().map(tooltip).collect())
}
