//! What all of Rollgate's HTML pages share.

use crate::text::markup;

const STYLE: &str = include_str!("page.css");

/// A page that may run no script and load no other file. `title` is text, and `body` is HTML.
pub fn page(title: &str, style: &str, body: &str) -> String {
    let title = markup(title);
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{STYLE}{style}</style>\n<h1>{title}</h1>\n{body}\n</html>\n"
    )
}
