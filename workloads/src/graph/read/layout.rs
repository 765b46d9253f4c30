//! Works out the layout of an edge list from its first rows: the separator, any titles and
//! header, the meaning of the columns, and whether ids are numbers.

use super::error::{ReadError, quote};
use super::field::Field;
use super::input::{HEAD_LINES, Input};
use super::text::{Line, Separator};

const SOURCE_NAMES: &[&str] = &["source", "src", "from", "origin", "start"];
const TARGET_NAMES: &[&str] = &["target", "dst", "dest", "destination", "to", "end"];
const WEIGHT_NAMES: &[&str] = &["weight", "wgt", "cost", "distance", "dist", "length"];

/// How to read the rows of one edge list.
pub(super) struct Layout {
    pub separator: Separator,
    /// The line of the first row, or the line after the header.
    pub first_line: u64,
    /// The text of the header, if there is one.
    pub header: Option<Vec<u8>>,
    /// The number of fields in the header, or else in the first row.
    pub width: usize,
    pub source: usize,
    pub target: usize,
    pub weight: Option<usize>,
    /// The weight column is known for what it is, so text in it is no sign of a misread row.
    pub weight_may_be_text: bool,
    pub decimal_comma: bool,
    pub ids_are_numbers: bool,
    /// Nothing in the head shows that the first row is an arc and not a header.
    pub first_row_in_doubt: bool,
    /// What the user should know about these choices.
    pub notes: Vec<String>,
}

impl Layout {
    /// With `all_labels`, ids are text and only a row that names its columns is a header.
    pub fn detect(input: &Input, all_labels: bool) -> Result<Self, ReadError> {
        let lines: Vec<_> = input
            .head()
            .filter(Line::has_content)
            .take(HEAD_LINES)
            .collect();
        let mut separator = choose_separator(&lines);
        let mut rows = split_rows(&lines, separator);
        let start = find_start(&rows, all_labels);
        if separator == Separator::Blanks
            && start.has_header
            && lines[start.row..]
                .iter()
                .all(|line| line.text.contains(&b'\t'))
        {
            // Under a header, tab-separated cells may be empty or have spaces.
            separator = Separator::Byte(b'\t');
            rows = split_rows(&lines, separator);
        }
        let first_arc = start.row + usize::from(start.has_header);
        let (Some(top), Some(first)) = (rows.get(start.row), rows.get(first_arc)) else {
            return Err(match lines.first() {
                Some(line) => {
                    let cause = format!("the file has no edges; it starts {}", quote(line.text));
                    input.name.error_at(line.number, cause)
                }
                None => input.name.error("the file has no edges"),
            });
        };

        let (source, target, weight) = if start.has_header {
            top.columns()
        } else {
            (0, 1, (top.fields.len() > 2).then_some(2))
        };
        let ids_are_numbers = !all_labels && has_numbers(&rows[first_arc..], [source, target]);
        let mut layout = Self {
            separator,
            first_line: top.line.number + u64::from(start.has_header),
            header: start.has_header.then(|| top.line.text.to_vec()),
            width: top.fields.len().max(2),
            source,
            target,
            weight,
            weight_may_be_text: start.has_header || ids_are_numbers && !first.field(2).is_numeric(),
            decimal_comma: weight.is_some_and(|column| {
                let rows = input.head().filter(|line| line.number >= first.line.number);
                (rows.filter(|line| line.has_content() && line.text.contains(&b',')))
                    .take(HEAD_LINES * HEAD_LINES)
                    .filter_map(|line| line.fields(separator).nth(column))
                    .any(has_decimal_comma)
            }),
            ids_are_numbers,
            first_row_in_doubt: !all_labels
                && !start.has_header
                && could_be_header(&rows[start.row..]),
            notes: Vec::new(),
        };
        layout.notes = layout.describe(&rows[..start.row], top);
        Ok(layout)
    }

    fn describe(&self, titles: &[Row<'_>], top: &Row<'_>) -> Vec<String> {
        let skipped = |Row { line, .. }: &Row<'_>| {
            format!("line {} is a title: {}", line.number, quote(line.text))
        };
        let mut notes: Vec<_> = titles.iter().map(skipped).collect();
        if self.header.is_some() {
            let name = |column| top.field(column).shown();
            let (line, from, to) = (top.line.number, name(self.source), name(self.target));
            let weight = self
                .weight
                .map(|column| format!(" and weigh {}", name(column)));
            let weight = weight.unwrap_or_default();
            notes.push(format!(
                "line {line} is a header: arcs run from {from} to {to}{weight}"
            ));
        } else if self.width > 3 {
            notes.push("the columns after the third are ignored".to_owned());
        }
        if !self.ids_are_numbers {
            notes.push("the ids are text labels, compared exactly".to_owned());
        }
        if self.decimal_comma {
            notes.push("the weights have decimal commas".to_owned());
        }
        notes
    }
}

/// A line of the head, split up, without the empty fields at its end.
struct Row<'a> {
    line: Line<'a>,
    fields: Vec<Field<'a>>,
}

fn split_rows<'a>(lines: &[Line<'a>], separator: Separator) -> Vec<Row<'a>> {
    let split = |&line: &Line<'a>| {
        let mut fields: Vec<_> = (line.fields(separator).zip(0..))
            .take_while(|&(field, column)| !starts_comment(field, column, separator))
            .map(|(field, _)| field)
            .collect();
        while fields.pop_if(|field| field.text.is_empty()).is_some() {}
        Row { line, fields }
    };
    lines.iter().map(split).collect()
}

/// Whether `field` starts a comment, which may follow the ids where blanks separate fields.
#[inline]
pub(super) fn starts_comment(field: Field<'_>, column: usize, separator: Separator) -> bool {
    column >= 2
        && !matches!(separator, Separator::Byte(_))
        && matches!(field.text, [b'#' | b'%', ..])
}

impl<'a> Row<'a> {
    fn field(&self, column: usize) -> Field<'a> {
        self.fields.get(column).copied().unwrap_or_default()
    }

    /// Whether the first two fields are whole numbers.
    fn has_numeric_ids(&self) -> bool {
        let is_whole = |field: Field<'_>| field.id().is_some() || field.count().is_some();
        is_whole(self.field(0)) && is_whole(self.field(1))
    }

    fn is_all_text(&self) -> bool {
        !self.fields.iter().any(Field::is_numeric)
    }

    /// The column with one of `names`, perhaps dressed up as in `FromNodeId` or `edge_weight`.
    fn column_named(&self, names: &[&str]) -> Option<usize> {
        self.fields.iter().position(|field| {
            let text = String::from_utf8_lossy(field.text).to_lowercase();
            let text = text.split('(').next().unwrap_or_default();
            let letters: String = text.chars().filter(|c| c.is_alphanumeric()).collect();
            let name = ["id", "name", "node", "vertex"]
                .iter()
                .fold(letters.as_str(), |name, suffix| {
                    name.trim_end_matches(suffix)
                });
            names.contains(&name.trim_start_matches("edge"))
        })
    }

    fn named_ends(&self) -> Option<(usize, usize)> {
        self.column_named(SOURCE_NAMES)
            .zip(self.column_named(TARGET_NAMES))
    }

    /// The source, target and weight columns under this header: by name, or else in that order.
    fn columns(&self) -> (usize, usize, Option<usize>) {
        let named_weight = self.column_named(WEIGHT_NAMES);
        // A data frame writes its row numbers first, under an empty name.
        let first = usize::from(self.field(0).text.is_empty());
        let mut unnamed = (first..).filter(|&column| Some(column) != named_weight);
        let mut next = || unnamed.next().unwrap_or_default();
        // These names are likely labels too, so they count only in a row known to be a header.
        let short_names = || self.column_named(&["u"]).zip(self.column_named(&["v"]));
        let ends = self.named_ends().or_else(short_names);
        let (source, target) = ends.unwrap_or_else(|| (next(), next()));
        let next_column = Some(source.max(target) + 1).filter(|&c| c < self.fields.len());
        (source, target, named_weight.or(next_column))
    }
}

/// The separator that gives the most rows numeric ids, or else the first that splits most rows.
fn choose_separator(lines: &[Line<'_>]) -> Separator {
    use Separator::{Any, Blanks, Byte};
    let count = |separator, test: fn(&Row<'_>) -> bool| {
        split_rows(lines, separator)
            .iter()
            .filter(|row| test(row))
            .count()
    };
    let (numeric_rows, numeric) = [Byte(b';'), Byte(b','), Byte(b'|'), Blanks, Any]
        .map(|separator| (count(separator, |row| row.has_numeric_ids()), separator))
        .into_iter()
        .min_by_key(|&(rows, _)| std::cmp::Reverse(rows))
        .unwrap_or((0, Blanks));
    if 4 * numeric_rows > lines.len() {
        return numeric;
    }
    let commas_are_decimal = count(Blanks, |row| has_decimal_comma(row.field(2)));
    [Byte(b'\t'), Byte(b';'), Byte(b','), Byte(b'|')]
        .into_iter()
        .find(|&separator| {
            let split = count(separator, |row| {
                row.fields.len() >= 2 && !row.fields.iter().any(Field::is_badly_quoted)
            });
            2 * split >= lines.len() && (separator != Byte(b',') || split > commas_are_decimal)
        })
        .unwrap_or(Blanks)
}

/// Whether `field` is a number with a comma that cannot be the thousands mark of `1,234`.
fn has_decimal_comma(field: Field<'_>) -> bool {
    let text = field.text.strip_prefix(b"-").unwrap_or(field.text);
    memchr::memchr(b',', text).is_some_and(|comma| {
        let could_be_thousands = comma <= 3 && text.len() == comma + 4 && text[0] != b'0';
        !could_be_thousands && field.number_with_decimal_comma().is_some()
    })
}

/// Whether the ids in `columns` are numbers: in the first row, or in most rows. Stray text is
/// then refused, where reading it as a label would hide the damage.
fn has_numbers(rows: &[Row<'_>], columns: [usize; 2]) -> bool {
    let is_plain = |row: &&Row<'_>| columns.iter().all(|&c| row.field(c).id().is_some());
    let is_zero_padded = |field: Field<'_>| field.id().is_none() && field.count().is_some();
    rows.first().is_some_and(|first| {
        let mostly_plain = 2 * rows.iter().filter(is_plain).count() >= rows.len();
        is_plain(&first) || mostly_plain && !columns.iter().any(|&c| is_zero_padded(first.field(c)))
    })
}

/// Where the table begins. The rows before it are titles.
struct Start {
    row: usize,
    has_header: bool,
}

fn find_start(rows: &[Row<'_>], all_labels: bool) -> Start {
    const MOST_TITLES: usize = 8;
    let start = |row, has_header| Start { row, has_header };
    let leading = rows
        .iter()
        .take(MOST_TITLES + 1)
        .take_while(|row| !row.has_numeric_ids());
    let leading = &rows[..leading.count()];
    let width = rows.last().map_or(0, |row| row.fields.len());
    let is_set_apart = |index: usize| {
        let next_line = rows[index].line.number + 1;
        rows.get(index + 1)
            .is_some_and(|next| next.line.number > next_line)
    };
    // Text is not an arc if a blank line follows it, or if it has the wrong shape and few numbers.
    let is_title = |index: usize| {
        let fields = &rows[index].fields;
        let numbers = fields.iter().filter(|field| field.is_numeric()).count();
        numbers < fields.len() && (is_set_apart(index) || fields.len() != width && numbers < 2)
    };

    let names_columns = |row: &Row<'_>| row.is_all_text() && row.named_ends().is_some();
    if let Some(header) = leading.iter().position(names_columns)
        && (header == 1 || (0..header).all(is_title) || header + 1 == leading.len())
    {
        return start(header, true);
    }

    let numeric_rows = rows.iter().filter(|row| row.has_numeric_ids()).count();
    if !all_labels
        && let Some(last) = leading.len().checked_sub(1)
        && rows.get(last + 1).is_some_and(Row::has_numeric_ids)
        && 2 * numeric_rows > rows.len() - leading.len()
        && (0..last).all(is_title)
    {
        let Row { line, fields } = &rows[last];
        let is_delimited = line.fields(Separator::Blanks).count() != fields.len();
        let is_table_row = fields.len() >= 2 && (fields.len() == width || is_delimited);
        if is_table_row && !fields[0].is_numeric() && !rows[last].field(1).is_numeric() {
            return start(last, true);
        }
        if !fields[0].is_numeric() && is_title(last) {
            return start(last + 1, false);
        }
    }

    // Among labels, only text that could not be an arc is taken for a title.
    let is_sure_title = |&index: &usize| {
        let (row, count) = (&rows[index], rows[index].fields.len());
        row.is_all_text() && (count == 1 || count != width && is_set_apart(index))
    };
    let top = (0..leading.len()).take_while(is_sure_title).count();
    start(top, !all_labels && heads_labelled_rows(&rows[top..]))
}

/// Whether the first row is text above a column of numbers, or a pair such as `node1,node2`,
/// and its names are not ids further down.
fn heads_labelled_rows(rows: &[Row<'_>]) -> bool {
    let [top, rest @ ..] = rows else { return false };
    let heads_numbers = |column| rest.iter().all(|row| row.field(column).is_numeric());
    let is_usual_pair = ["node", "vertex", "id"].iter().any(|stem| {
        let is = |column, ending| {
            ["", "_", " "]
                .iter()
                .any(|gap| top.field(column).is(&format!("{stem}{gap}{ending}")))
        };
        is(0, "1") && is(1, "2") || is(0, "a") && is(1, "b")
    });
    !rest.is_empty()
        && top.is_all_text()
        && ((2..top.fields.len()).any(heads_numbers)
            || could_be_header(rows) && (is_usual_pair || (0..2).any(heads_numbers)))
}

/// Whether the first row is all text, and unlike the ids below it even when digits are ignored.
fn could_be_header(rows: &[Row<'_>]) -> bool {
    let [top, rest @ ..] = rows else { return false };
    let stem = |field: Field<'_>| -> Vec<u8> {
        field
            .text
            .iter()
            .copied()
            .filter(|byte| !byte.is_ascii_digit())
            .collect()
    };
    let names = [stem(top.field(0)), stem(top.field(1))];
    let resembles = |row: &Row<'_>| (0..2).any(|column| names.contains(&stem(row.field(column))));
    top.is_all_text() && !rest.iter().any(resembles)
}
