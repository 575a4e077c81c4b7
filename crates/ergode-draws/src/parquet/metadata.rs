//! Everything in a Parquet file but its values, in Thrift's compact encoding.
//!
//! A field starts with a byte whose high half is the step from the last field's
//! number, and whose low half is its type: 5 and 6 for integers, 8 for text, 9
//! for a list and C for a struct. A zero ends a struct.

use crate::preamble::Preamble;

pub(super) const MAGIC: &[u8] = b"PAR1";

/// A column is one page, whose size in bytes must fit 31 bits.
pub(super) const MOST_ROWS: usize = i32::MAX as usize / 8;

/// The file's version, then the start of the list of its schema.
const START: &[u8] = &[0x15, 2, 0x19];
/// The name of the schema's root, then the start of its number of columns.
const ROOT: &[u8] = b"\x48\x06schema\x15";
/// A column's type (double) and repetition (required), then the start of its
/// name.
const COLUMN: &[u8] = &[0x15, 10, 0x25, 0, 0x18];
const END: &[u8] = b"\x18\x06ergode\0";

/// What stands before the values of each column.
pub(super) fn page_header(rows: usize) -> Vec<u8> {
    let mut out = ThriftWriter::default();
    // A data page, its sizes without and with compression, and its count.
    // Values are plain, and levels run-length coded.
    out.raw(&[0x15, 0, 0x15])
        .integer(8 * rows)
        .raw(&[0x15])
        .integer(8 * rows);
    out.raw(&[0x2c, 0x15])
        .integer(rows)
        .raw(&[0x15, 0, 0x15, 6, 0x15, 6, 0, 0]);
    out.0
}

/// The bytes from one column to the next.
pub(super) fn column_bytes(rows: usize) -> usize {
    if rows == 0 {
        0
    } else {
        page_header(rows).len() + 8 * rows
    }
}

pub(super) fn footer(preamble: &Preamble, rows: usize) -> Vec<u8> {
    let mut out = ThriftWriter::default();
    let width = preamble.columns.len();
    out.raw(START)
        .list(width + 1)
        .raw(ROOT)
        .integer(width)
        .raw(&[0]);
    for name in preamble.columns.iter() {
        out.raw(COLUMN).text(name).raw(&[0]);
    }
    out.raw(&[0x16])
        .integer(rows)
        .raw(&row_groups(&preamble.columns, rows))
        .list(preamble.settings.len());
    for (key, value) in &preamble.settings {
        out.raw(&[0x18])
            .text(key)
            .raw(&[0x18])
            .text(value)
            .raw(&[0]);
    }
    out.raw(END);
    out.0
}

/// The preamble and the number of rows, if [`footer`] wrote these bytes.
pub(super) fn parse(footer: &[u8]) -> Option<(Preamble<'static>, usize)> {
    let mut text = ThriftReader(footer);
    text.skip(START)?.list()?;
    let width = text.skip(ROOT)?.number()? / 2;
    let names = (0..width).map(|_| text.skip(&[0])?.skip(COLUMN)?.text());
    let columns: Vec<String> = names.collect::<Option<_>>()?;
    let rows = Some(text.skip(&[0, 0x16])?.number()? / 2)
        .filter(|&rows| rows <= MOST_ROWS && width > 0)?;
    let count = text.skip(&row_groups(&columns, rows))?.list()?;
    let setting = |_| {
        let pair = (text.skip(&[0x18])?.text()?, text.skip(&[0x18])?.text()?);
        text.skip(&[0]).and(Some(pair))
    };
    let settings = (0..count).map(setting).collect::<Option<_>>()?;
    (text.0 == END).then_some((
        Preamble {
            settings,
            columns: columns.into(),
        },
        rows,
    ))
}

/// The list of none or one, then the start of the list of settings.
fn row_groups(columns: &[String], rows: usize) -> Vec<u8> {
    let mut out = ThriftWriter::default();
    let size = column_bytes(rows);
    out.raw(&[0x19]).list(rows.min(1));
    if rows > 0 {
        out.raw(&[0x19]).list(columns.len());
        for (index, name) in columns.iter().enumerate() {
            // An unused offset, the type, the encoding and the name. Then no
            // codec, the count, the sizes and the place.
            out.raw(&[0x26, 0, 0x1c, 0x15, 10, 0x19, 0x15, 0, 0x19, 0x18])
                .text(name);
            out.raw(&[0x15, 0, 0x16])
                .integer(rows)
                .raw(&[0x16])
                .integer(size)
                .raw(&[0x16])
                .integer(size);
            out.raw(&[0x26])
                .integer(MAGIC.len() + index * size)
                .raw(&[0, 0]);
        }
        out.raw(&[0x16])
            .integer(columns.len() * size)
            .raw(&[0x16])
            .integer(rows)
            .raw(&[0]);
    }
    out.raw(&[0x19]);
    out.0
}

#[derive(Default)]
struct ThriftWriter(Vec<u8>);

impl ThriftWriter {
    fn raw(&mut self, bytes: &[u8]) -> &mut ThriftWriter {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Seven bits a byte, the lowest first.
    fn number(&mut self, mut number: usize) -> &mut ThriftWriter {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw(&[number as u8])
    }

    /// The lowest bit is the sign.
    fn integer(&mut self, integer: usize) -> &mut ThriftWriter {
        self.number(2 * integer)
    }

    fn text(&mut self, text: &str) -> &mut ThriftWriter {
        self.number(text.len()).raw(text.as_bytes())
    }

    /// Starts a list of structs.
    fn list(&mut self, length: usize) -> &mut ThriftWriter {
        if length < 15 {
            self.raw(&[(length as u8) << 4 | 0x0c])
        } else {
            self.raw(&[0xfc]).number(length)
        }
    }
}

struct ThriftReader<'a>(&'a [u8]);

impl ThriftReader<'_> {
    fn skip(&mut self, expected: &[u8]) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(expected)?;
        Some(self)
    }

    fn number(&mut self) -> Option<usize> {
        let last = self.0.iter().take(9).position(|&byte| byte < 0x80)?;
        Some(
            self.0
                .split_off(..=last)?
                .iter()
                .rfold(0, |number, &byte| number << 7 | usize::from(byte & 0x7f)),
        )
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()?;
        String::from_utf8(self.0.split_off(..length)?.to_vec()).ok()
    }

    fn list(&mut self) -> Option<usize> {
        match *self.0.split_off_first()? {
            0xfc => self.number(),
            short => Some(usize::from(short >> 4)),
        }
    }
}
