//! Server CPU a call, as bars. Each pair has its own scale, set by the longer bar.

use crate::Samples;
use crate::report::time;

const BAR_WIDTH: f64 = 480.0;

pub fn svg(samples: &Samples) -> Option<String> {
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 270" font-family="sans-serif" font-size="13" fill="#222">
<rect width="720" height="270" fill="#fff"/>
<text x="12" y="22" font-weight="bold">Server CPU for one call over HTTP. Shorter is better; each pair has its own scale.</text>
"##,
    );
    let groups = [("Revert-gate", "small"), ("Rebaseline, 5,000 nodes", "5000"), ("Rebaseline, 50,000 nodes", "50000")];
    for ((title, size), top) in groups.into_iter().zip([52, 126, 200]) {
        let [ours, theirs] = ["rollgate", "opa"].map(|name| samples.median(&format!("cpu {name} {size}")));
        let bars = [("Rollgate", ours?, "#1f6feb", top + 8), ("OPA", theirs?, "#9aa0a6", top + 30)];
        svg += &format!("<text x=\"12\" y=\"{top}\">{title}</text>\n");
        for (name, seconds, colour, y) in bars {
            let (width, baseline) = (BAR_WIDTH * seconds / ours?.max(theirs?), y + 14);
            svg += &format!(
                r#"<text x="92" y="{baseline}" text-anchor="end">{name}</text><rect x="100" y="{y}" width="{width:.1}" height="18" fill="{colour}"/><text x="{:.1}" y="{baseline}">{}</text>"#,
                108.0 + width,
                time(seconds),
            );
            svg += "\n";
        }
    }
    Some(svg + "</svg>\n")
}
