//! The results as an SVG chart: a bar from parity to Neap's lead in each row, on a log scale.

use super::{Line, MET, NOT_WARM};
use crate::target::Lead;

const WIDTH: f64 = 880.0;
const MARGIN: f64 = 16.0;
const PLOT_LEFT: f64 = 250.0;
const PLOT_RIGHT: f64 = 730.0;
const PLOT_TOP: f64 = 84.0;
const ROW_HEIGHT: f64 = 18.0;
const BAR_HEIGHT: f64 = 10.0;
/// From the middle of a line of text to its baseline.
const BASELINE: f64 = 4.0;
const MAX_TICKS: i32 = 10;

/// The chart has a background of its own, so it stays readable on a page of the other theme.
const STYLE: &str = "
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 }
.paper { fill: #ffffff } .stripe { fill: #f3f5f7 } .grid { stroke: #d5dae0 }
.parity { stroke: #6b7480 } .target { stroke: #1f2328; stroke-width: 2 }
.met { fill: #3b86d1 } .short { fill: #e58a1f } .unsound { fill: #949ca6 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .paper { fill: #0d1117 } .stripe { fill: #171d26 } .grid { stroke: #323a45 }
  .parity { stroke: #949ca6 } .target { stroke: #ffffff }
}
";

/// The powers of two at the plot's edges.
struct Axis {
    low: i32,
    high: i32,
}

impl Axis {
    fn around(ratios: impl Iterator<Item = f64>) -> Self {
        ratios.map(f64::log2).fold(Self { low: -1, high: 1 }, |axis, power| Self {
            low: axis.low.min(power.floor() as i32),
            high: axis.high.max(power.ceil() as i32),
        })
    }

    fn x(&self, ratio: f64) -> f64 {
        let share = (ratio.log2() - f64::from(self.low)) / f64::from(self.high - self.low);
        PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)
    }

    fn grid(&self, bottom: f64) -> String {
        let step = (self.high - self.low) / MAX_TICKS + 1;
        let tick = |power: i32| {
            let (x, times) = (self.x(2f64.powi(power)), 2f64.powi(power.abs()));
            let label = if power < 0 { format!("1/{times}") } else { format!("{times}×") };
            upright(if power == 0 { "parity" } else { "grid" }, x, PLOT_TOP, bottom)
                + &text("middle", x, PLOT_TOP - 10.0, &label)
                + &text("middle", x, bottom + 12.0, &label)
        };
        (self.low..=self.high).filter(|power| power % step == 0).map(tick).collect()
    }
}

pub fn svg(lines: &[Line]) -> String {
    let bars: Vec<_> = lines.iter().filter_map(|line| Some((line, line.bar?))).collect();
    let axis = Axis::around(bars.iter().flat_map(|(_, lead)| [lead.reached, lead.wanted]));
    let top = |place: usize| PLOT_TOP + place as f64 * ROW_HEIGHT;
    let (bottom, height) = (top(bars.len()), top(bars.len()) + 2.0 * MARGIN);

    let mut body = rectangle("paper", 0.0, 0.0, WIDTH, height) + &heading(&bars);
    for place in (0..bars.len()).step_by(2) {
        body += &rectangle("stripe", 0.0, top(place), WIDTH, ROW_HEIGHT);
    }
    body += &axis.grid(bottom);
    for (place, &(line, lead)) in bars.iter().enumerate() {
        body += &bar(line, lead, &axis, top(place) + ROW_HEIGHT / 2.0);
    }
    let size = format!(r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size}>\n<style>{STYLE}</style>\n{body}</svg>\n"
    )
}

fn heading(bars: &[(&Line, Lead)]) -> String {
    let title = "Neap's rate as a multiple of its peer's";
    let (y, x) = (48.0, |place: f64| MARGIN + place * 130.0);
    let label = |place, label| text("start", x(place) + 20.0, y, label);
    let key = |class, place, name| {
        rectangle(class, x(place), y - BAR_HEIGHT / 2.0, 14.0, BAR_HEIGHT) + &label(place, name)
    };
    let mut heading = format!("<text class=\"title\" x=\"{MARGIN}\" y=\"26\">{title}</text>\n");
    heading += &(key("met", 0.0, "Target met") + &key("short", 1.0, "Short of it"));
    heading += &(target_mark(x(2.0) + 10.0, y) + &label(2.0, "Target"));
    if bars.iter().any(|(line, _)| line.verdict == NOT_WARM) {
        heading += &key("unsound", 3.0, "Not warm");
    }
    heading
}

fn bar(line: &Line, lead: Lead, axis: &Axis, y: f64) -> String {
    let class = match line.verdict.as_str() {
        MET => "met",
        NOT_WARM => "unsound",
        _ => "short",
    };
    let (parity, end) = (axis.x(1.0), axis.x(lead.reached));
    text("start", MARGIN, y, &line.row)
        + &rectangle(class, parity.min(end), y - BAR_HEIGHT / 2.0, (end - parity).abs(), BAR_HEIGHT)
        + &target_mark(axis.x(lead.wanted), y)
        + &text("end", PLOT_RIGHT + 68.0, y, &format!("{:.2}×", lead.reached))
        + &text("start", PLOT_RIGHT + 74.0, y, &lead.peer.to_string())
}

fn target_mark(x: f64, y: f64) -> String {
    upright("target", x, y - BAR_HEIGHT * 0.7, y + BAR_HEIGHT * 0.7)
}

fn upright(class: &str, x: f64, top: f64, bottom: f64) -> String {
    format!("<path class=\"{class}\" d=\"M{x:.1} {top}V{bottom}\"/>\n")
}

fn rectangle(class: &str, x: f64, y: f64, width: f64, height: f64) -> String {
    let size = format!(r#"width="{width:.1}" height="{height}""#);
    format!("<rect class=\"{class}\" x=\"{x:.1}\" y=\"{y}\" {size}/>\n")
}

fn text(anchor: &str, x: f64, middle: f64, words: &str) -> String {
    let (y, words) = (middle + BASELINE, words.replace('&', "&amp;").replace('<', "&lt;"));
    format!("<text text-anchor=\"{anchor}\" x=\"{x:.1}\" y=\"{y}\">{words}</text>\n")
}
