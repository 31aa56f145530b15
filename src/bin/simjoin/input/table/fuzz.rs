//! Random tables in every dialect read as what was written, and damaged ones never panic.

use fastrand::Rng;

use super::{read_numbers_in_pieces, read_texts};
use crate::arguments::{Decimal, Delimiter, Header};
use crate::input::fuzz::{damage, rounds};
use crate::input::rows::Names;
use crate::input::selection::Selection;

struct Written {
    text: String,
    values: Vec<f64>,
    /// If there is a column of them, called `id`.
    ids: Option<Vec<String>>,
    lines: Vec<usize>,
}

fn write(random: &mut Rng) -> Written {
    let delimiter = [",", ";", "\t", " ", "|", ", ", "   "][random.usize(..7)];
    let ending = ["\n", "\r\n", "\r"][random.usize(..3)];
    let (width, has_ids, quotes_all, has_commas) =
        (random.usize(2..5), random.bool(), random.bool(), random.bool());
    let quoted = |cell: &str| match quotes_all
        || cell.contains(['"', '\n'])
        || cell.contains(&delimiter[..1])
    {
        true => format!("\"{}\"", cell.replace('"', "\"\"").replace('\n', ending)),
        false => cell.to_owned(),
    };
    let row = |cells: &[String]| {
        cells.iter().map(|cell| quoted(cell)).collect::<Vec<_>>().join(delimiter) + ending
    };
    let mut table = Written {
        text: String::new(),
        values: Vec::new(),
        ids: has_ids.then(Vec::new),
        lines: Vec::new(),
    };
    if random.bool() {
        table.text += &format!("Survey of 2024, north{ending}{ending}");
    }
    if has_ids || random.bool() {
        let names = (0..width).map(|at| format!("axis{at}"));
        table.text += &row(&names.chain(has_ids.then(|| "id".into())).collect::<Vec<_>>());
    }
    for _ in 0..random.usize(1..12) {
        if random.u8(..5) == 0 {
            table.text += &(delimiter.repeat(random.usize(..2) * (width - 1)) + ending);
        }
        table.lines.push(1 + table.text.matches(ending).count());
        // Sixteenths have four decimals, which no one takes for thousands.
        let values: Vec<f64> =
            (0..width).map(|_| f64::from(2 * random.i32(-9999..9999) + 1) / 16.0).collect();
        let written = |value: &f64| {
            if has_commas { value.to_string().replace('.', ",") } else { value.to_string() }
        };
        let mut cells: Vec<String> = values.iter().map(written).collect();
        table.values.extend(values);
        if let Some(ids) = &mut table.ids {
            let pieces = (0..random.usize(..5))
                .map(|_| ["a", ",", "\"", "\n", "1;2\n", "é "][random.usize(..6)]);
            ids.push(format!("<{}>", pieces.collect::<String>()));
            cells.extend(ids.last().cloned());
        }
        table.text += &row(&cells);
    }
    table
}

type Read = Result<(Vec<f64>, Option<Vec<String>>, Vec<usize>), String>;

fn read(text: &str, selection: Selection, piece_bytes: usize) -> Read {
    let contents =
        read_numbers_in_pieces(text, selection, piece_bytes).map_err(|cause| cause.to_string())?;
    let values = contents.numbers.to_floats();
    let rows = values.len() / contents.dimensions.unwrap_or(1);
    let ids = contents
        .rows
        .names
        .map(|names| if let Names::Texts(texts) = names { texts } else { unreachable!() });
    Ok((values, ids, (0..rows).map(|row| contents.rows.lines.line_of(row).unwrap()).collect()))
}

#[test]
fn every_dialect_reads_as_it_was_written() {
    for mut random in rounds() {
        let Written { text, values, ids, lines } = write(&mut random);
        let selection = Selection { id_column: ids.as_ref().map(|_| "id"), ..Selection::default() };
        assert_eq!(
            read(&text, selection, random.usize(1..60)),
            Ok((values, ids.clone(), lines)),
            "{text:?}"
        );
    }
}

#[test]
fn a_damaged_table_reads_the_same_in_any_pieces() {
    let pieces = [
        "\"", "\"\"", ",", ";", ".", "\t", " ", "\n", "\r", "-", "e", "# ", "\u{2212}", "\u{a0}",
        "sep=;\n", "000",
    ];
    for mut random in rounds() {
        let table = write(&mut random);
        let text = String::from_utf8_lossy(&damage(table.text.as_bytes(), &pieces, &mut random))
            .into_owned();
        let selection = Selection {
            id_column: table.ids.map(|_| "id"),
            header: random.choice([None, None, Some(Header::Yes), Some(Header::No)]).unwrap(),
            delimiter: random
                .choice([None, None, Some(Delimiter::Space), Some(Delimiter::None)])
                .unwrap(),
            decimal: random.choice([None, None, Some(Decimal::Comma)]).unwrap(),
            ..Selection::default()
        };
        assert_eq!(
            read(&text, selection, random.usize(1..40)),
            read(&text, selection, 1 << 20),
            "{text:?}"
        );
        _ = read_texts(&text, selection);
    }
}
