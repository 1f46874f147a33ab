//! SVG charts, drawn by plotters. They are narrow, so that a phone shows them at nearly full size.

use leakmeter_protocol::scores::Estimate;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::model::{Block, Chart};

const WIDTH: u32 = 440;
const PLOT_HEIGHT: u32 = 290;
const LINE: u32 = 19;
/// In the order of the page's `--series-N`, which take their place there. Okabe and Ito's palette.
pub const SERIES: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
pub const INK: RGBColor = RGBColor(31, 35, 40);
pub const MUTED: RGBColor = RGBColor(110, 118, 129);
pub const GRID: RGBColor = RGBColor(225, 228, 232);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawing = Result<(), DrawingAreaErrorKind<std::io::Error>>;

fn font(colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(colour)
}

fn clipped(name: &str, most: usize) -> String {
    let name = leakmeter_messages::wording::inert(name);
    if name.chars().count() > most { name.chars().take(most - 1).chain(['…']).collect() } else { name }
}

fn chart(caption: &str, height: u32, draw: impl FnOnce(&Area) -> Drawing) -> Block {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    let drawn = area.fill(&WHITE).and_then(|()| draw(&area)).and_then(|()| area.present());
    drop(area);
    Block::Chart(Chart { caption: caption.into(), svg: if drawn.is_ok() { svg } else { String::new() } })
}

fn nothing() -> Block {
    Block::Text(String::new())
}

#[derive(Clone, Copy, PartialEq)]
pub enum AxisScale {
    /// From 0 to 100%.
    Percent,
    /// From 0% to a little past the largest value.
    SmallPercent,
    Plain,
    Logarithmic,
}

impl AxisScale {
    fn place(self, value: f64) -> f64 {
        if self == Self::Logarithmic { value.max(1e-3).log10() } else { value }
    }

    fn range(self, values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
        let (low, high) = values
            .map(|value| self.place(value))
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = match self {
            Self::Percent => (0.0, 1.0),
            Self::SmallPercent => (0.0, high.max(0.02)),
            Self::Plain => (low.min(0.0), high.max(1.0)),
            Self::Logarithmic => (low.floor(), high.ceil().max(low.floor() + 1.0)),
        };
        low - 0.03 * (high - low)..high + 0.04 * (high - low)
    }

    fn label(self, at: f64) -> String {
        let tidy = |number: f64| ((number * 1000.0).round() / 1000.0 + 0.0).to_string();
        match self {
            Self::Percent | Self::SmallPercent => tidy(100.0 * at) + "%",
            Self::Plain if at >= 1000.0 => tidy(at / 1000.0) + "k",
            Self::Plain => tidy(at),
            Self::Logarithmic if (at - at.round()).abs() > 1e-6 => String::new(),
            Self::Logarithmic => Self::Plain.label(10f64.powf(at.round())),
        }
    }
}

/// One row for each name: a dot on its interval. `false` draws it hollow and grey, as not compared.
pub fn intervals(caption: &str, axis: &str, rows: &[(String, Estimate, bool)]) -> Block {
    let rows: Vec<_> = rows.iter().filter(|row| row.1.value.is_some()).collect();
    if rows.is_empty() {
        return nothing();
    }
    chart(caption, 62 + 24 * rows.len() as u32, |area| {
        let mut plot = ChartBuilder::on(area)
            .margin(8)
            .margin_right(16)
            .x_label_area_size(42)
            .y_label_area_size(150)
            .build_cartesian_2d(-0.03..1.03, rows.len() as f64 - 0.5..-0.5)?;
        let mut mesh = plot.configure_mesh();
        mesh.disable_y_mesh()
            .disable_y_axis()
            .x_labels(6)
            .x_label_formatter(&|&at| AxisScale::Percent.label(at))
            .x_desc(axis);
        mesh.max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(font(&MUTED))
            .axis_desc_style(font(&INK))
            .draw()?;
        for (at, (name, estimate, compared)) in rows.into_iter().enumerate() {
            let y = at as f64;
            let colour = if *compared { SERIES[0] } else { MUTED };
            plot.draw_series(
                estimate
                    .low
                    .zip(estimate.high)
                    .map(|(low, high)| PathElement::new([(low, y), (high, y)], colour.stroke_width(2))),
            )?;
            plot.draw_series(estimate.value.map(|value| {
                Circle::new((value, y), 4, if *compared { colour.filled() } else { colour.stroke_width(1) })
            }))?;
            let style = font(if *compared { &INK } else { &MUTED }).pos(Pos::new(HPos::Right, VPos::Center));
            area.draw_text(&clipped(name, 24), &style, (152, plot.backend_coord(&(0.0, y)).1))?;
        }
        Ok(())
    })
}

/// A name and its points. With several, they are joined in order.
pub type Series = (String, Vec<(f64, f64)>);

fn marker(area: &Area, series: usize, (x, y): (i32, i32), size: i32) -> Drawing {
    let style = SERIES[series % SERIES.len()].filled();
    // Shapes cycle at another pace than colours, so that each pair is unique and none rests on colour alone.
    match (series + series / SERIES.len()) % 4 {
        0 => area.draw(&Circle::new((x, y), size, style)),
        1 => area.draw(&Rectangle::new([(x - size, y - size), (x + size, y + size)], style)),
        2 => area.draw(&TriangleMarker::new((x, y), size + 2, style)),
        _ => area.draw(&Polygon::new(
            [(x, y - size - 2), (x + size + 2, y), (x, y + size + 2), (x - size - 2, y)],
            style,
        )),
    }
}

/// Points or curves, with a key below. `limit` draws a named vertical line.
pub fn plot(
    caption: &str,
    x: (&str, AxisScale),
    y: (&str, AxisScale),
    series: &[Series],
    limit: Option<(&str, f64)>,
) -> Block {
    let points = || series.iter().flat_map(|series| &series.1);
    if points().next().is_none() {
        return nothing();
    }
    let named: Vec<_> = series.iter().enumerate().filter(|(_, series)| !series.1.is_empty()).collect();
    chart(caption, PLOT_HEIGHT + 8 + LINE * named.len().div_ceil(2) as u32, |area| {
        let (upper, key) = area.split_vertically(PLOT_HEIGHT);
        let ranges = (
            x.1.range(points().map(|point| point.0).chain(limit.map(|limit| limit.1 * 1.1))),
            y.1.range(points().map(|point| point.1)),
        );
        // Only whole powers of ten are labelled, and plotters loses the last tick of a finer step.
        let ticks =
            if x.1 == AxisScale::Logarithmic { (ranges.0.end - ranges.0.start) as usize + 2 } else { 7 };
        let mut plot = ChartBuilder::on(&upper)
            .margin(10)
            .margin_right(18)
            .x_label_area_size(42)
            .y_label_area_size(58)
            .build_cartesian_2d(ranges.0, ranges.1.clone())?;
        let x_label = |at: &f64| x.1.label(*at);
        let y_label = |at: &f64| y.1.label(*at);
        let mut mesh = plot.configure_mesh();
        mesh.x_labels(ticks)
            .y_labels(6)
            .x_label_formatter(&x_label)
            .y_label_formatter(&y_label)
            .x_desc(x.0)
            .y_desc(y.0);
        mesh.max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(font(&MUTED))
            .axis_desc_style(font(&INK))
            .draw()?;
        if let Some((name, at)) = limit {
            plot.draw_series(DashedLineSeries::new(
                [(at, ranges.1.start), (at, ranges.1.end)],
                4,
                4,
                MUTED.into(),
            ))?;
            let (left, bottom) = plot.backend_coord(&(at, ranges.1.start));
            area.draw_text(
                name,
                &font(&MUTED).pos(Pos::new(HPos::Right, VPos::Bottom)),
                (left - 4, bottom - 6),
            )?;
        }
        for (place, &(at, (name, points))) in named.iter().enumerate() {
            let placed: Vec<_> =
                points.iter().map(|point| (x.1.place(point.0), y.1.place(point.1))).collect();
            plot.draw_series(
                (placed.len() > 1)
                    .then(|| PathElement::new(placed.clone(), SERIES[at % SERIES.len()].stroke_width(2))),
            )?;
            placed.iter().try_for_each(|point| {
                marker(area, at, plot.backend_coord(point), if placed.len() > 1 { 3 } else { 5 })
            })?;
            let corner = (24 + (place % 2) as i32 * 210, 10 + (place / 2) as i32 * LINE as i32);
            marker(&key, at, corner, 4)?;
            key.draw_text(
                &clipped(name, 28),
                &font(&INK).pos(Pos::new(HPos::Left, VPos::Center)),
                (corner.0 + 12, corner.1),
            )?;
        }
        Ok(())
    })
}
