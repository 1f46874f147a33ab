//! SVG charts, drawn by plotters. They are narrow, so that a phone shows them at nearly full size.

mod intervals;
mod labels;
mod plot;
mod scale;

pub use intervals::{Interval, intervals};
use minijinja::HtmlEscape;
pub use plot::{Point, Series, Standing, plot};
use plotters::coord::Shift;
use plotters::prelude::*;
pub use scale::AxisScale;

use crate::model::{Block, Chart};

const WIDTH: u32 = 470;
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
type Drawing<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
type Pixel = (i32, i32);

fn font(colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(colour)
}

/// What the pointer shows over a part of a chart.
struct Tooltip {
    top_left: Pixel,
    size: Pixel,
    text: String,
}

impl Tooltip {
    /// plotters draws none, so each is an invisible box over its drawing.
    fn svg(&self) -> String {
        let Self { top_left: (x, y), size: (width, height), text } = self;
        format!(
            "<rect class=\"tip\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" opacity=\"0\">\
             <title>{}</title></rect>\n",
            HtmlEscape(&leakmeter_messages::wording::inert(text))
        )
    }
}

fn chart(caption: &str, height: u32, draw: impl FnOnce(&Area) -> Drawing<Vec<Tooltip>>) -> Block {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    let drawn = area.fill(&WHITE).and_then(|()| draw(&area));
    let drawn = drawn.and_then(|tooltips| area.present().map(|()| tooltips));
    drop(area);
    let Ok(tooltips) = drawn else { return Block::nothing() };
    let tooltips: String = tooltips.iter().map(Tooltip::svg).collect();
    Block::Chart(Chart { caption: caption.into(), svg: svg.replace("</svg>", &(tooltips + "</svg>")) })
}
