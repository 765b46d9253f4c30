//! Just enough parsing for the PTX that LLVM writes.

use std::collections::HashMap;

/// The one comment that is kept. The host compares the hash in it with its own.
const LAYOUT_COMMENT: &str = "// warpq layout ";

/// A function, a variable or an external declaration.
pub struct Item {
    /// What precedes a function's body, or else the whole item without its semicolon.
    pub head: String,
    pub body: Option<String>,
}

impl Item {
    /// The first name outside parentheses.
    pub fn name(&self) -> &str {
        let outside = self
            .head
            .split('(')
            .map(|part| part.rsplit(')').next().unwrap_or(part));
        let mut names = outside
            .flat_map(str::split_whitespace)
            .filter(|word| word.starts_with(is_name_start));
        names
            .next()
            .and_then(|name| name.split('[').next())
            .unwrap_or_default()
    }

    pub fn is(&self, directive: &str) -> bool {
        self.head.split_whitespace().any(|word| word == directive)
    }
}

fn is_name_start(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_' || c == '$'
}

/// Cuts `text` into runs of name characters and single other characters.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |c: char| is_name_start(c) || c.is_ascii_digit() || c == '%';
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let len = if is_name(first) {
            rest.find(|c| !is_name(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let token;
        (token, rest) = rest.split_at(len);
        Some(token)
    })
}

/// The instruction for a comment that marks a register as undefined, such as the payload of a `None`.
///
/// Left unset, the register would count as live from the kernel's start, and around every loop.
fn define_undefined(line: &str) -> Option<String> {
    let register = line.trim().strip_prefix("// implicit-def: ")?;
    let kind = match register.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%p" => "pred",
        "%rs" => "b16",
        "%r" => "b32",
        "%rd" => "b64",
        _ => return None,
    };
    Some(format!("\tmov.{kind} \t{register}, 0;"))
}

/// Returns the module's opening directives, and its items by name.
pub fn parse(ptx: &str) -> (String, HashMap<String, Item>) {
    let (mut preamble, mut items) = (String::new(), HashMap::new());
    let mut item = Item {
        head: String::new(),
        body: None,
    };
    for line in ptx.lines() {
        let definition = define_undefined(line);
        let line = definition.as_deref().unwrap_or(line);
        let line = match line.contains(LAYOUT_COMMENT) {
            true => line,
            false => line.split("//").next().unwrap_or(line).trim_end(),
        };
        let is_complete = match &mut item.body {
            _ if line.is_empty() => false,
            Some(body) => {
                body.extend([line, "\n"]);
                line == "}"
            }
            None if [".version", ".target", ".address_size"]
                .iter()
                .any(|directive| line.starts_with(directive)) =>
            {
                preamble.extend([line, "\n"]);
                false
            }
            None if line == "{" => {
                item.body = Some("{\n".into());
                false
            }
            None => {
                item.head.extend([line.trim_end_matches(';'), "\n"]);
                line.ends_with(';')
            }
        };
        if is_complete {
            let item = std::mem::replace(
                &mut item,
                Item {
                    head: String::new(),
                    body: None,
                },
            );
            // A function's declaration comes before its definition, which replaces it.
            items.insert(item.name().to_owned(), item);
        }
    }
    (preamble, items)
}
