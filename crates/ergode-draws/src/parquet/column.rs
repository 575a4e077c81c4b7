//! Decodes a column of any Parquet file as doubles or text, with the `parquet` crate.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{CompressionCodec, ConvertedType, LogicalType, Repetition, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, ByteArrayType, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{self, ColumnDescPtr, ColumnDescriptor, ColumnPath};
use ruzstd::decoding::StreamingDecoder;

pub(super) const TIMES: &str = "dates or times; leave it out, or turn it into numbers";

/// What it takes to read a column. The crate's own description is ten times as
/// large, which is too much to hold for every file of a wide fit.
pub(super) struct StoredColumn {
    stored_as: Type,
    is_nullable: bool,
    is_unsigned: bool,
    /// A decimal is stored as an integer, with so many digits after its point.
    decimals: i32,
    /// The bytes in a wide decimal.
    width: i32,
    /// One for each group of rows.
    chunks: Vec<Chunk>,
}

struct Chunk {
    start: u64,
    bytes: usize,
    rows: usize,
    codec: CompressionCodec,
}

impl StoredColumn {
    /// It has no rows yet. An error says what the column holds, if not numbers.
    pub fn of_numbers(column: &ColumnDescriptor) -> Result<StoredColumn, &'static str> {
        use ConvertedType as Meaning;
        if column.path().parts().len() > 1 || column.max_rep_level() > 0 {
            return Err("lists or records; give each element a column of its own");
        }
        let stored_as = column.physical_type();
        let meaning = column.converted_type();
        let is_unsigned = matches!(
            meaning,
            Meaning::UINT_8 | Meaning::UINT_16 | Meaning::UINT_32 | Meaning::UINT_64
        );
        let is_number = is_unsigned
            || match meaning {
                Meaning::INT_8 | Meaning::INT_16 | Meaning::INT_32 | Meaning::INT_64 => true,
                Meaning::DECIMAL => true,
                // A column of nothing but nulls has the unknown type.
                Meaning::NONE => {
                    matches!(column.logical_type_ref(), None | Some(LogicalType::Unknown))
                }
                _ => false,
            };
        let width = column.type_length();
        let is_wide_decimal = meaning == Meaning::DECIMAL && (1..=16).contains(&width);
        match stored_as {
            Type::BYTE_ARRAY => Err("text; save the file without it, or with numbers in it"),
            Type::FIXED_LEN_BYTE_ARRAY if !is_wide_decimal => {
                Err("bytes, half floats or decimals of over 38 digits; save it as doubles")
            }
            _ if stored_as == Type::INT96 || !is_number => Err(TIMES),
            _ => Ok(StoredColumn {
                stored_as,
                is_nullable: column.max_def_level() > 0,
                is_unsigned,
                decimals: match meaning {
                    Meaning::DECIMAL => column.type_scale(),
                    _ => 0,
                },
                width,
                chunks: Vec::new(),
            }),
        }
    }

    /// Likewise, but it may hold text.
    pub fn of_numbers_or_text(column: &ColumnDescriptor) -> Result<StoredColumn, &'static str> {
        let is_flat = column.path().parts().len() == 1 && column.max_rep_level() == 0;
        // Impala and early versions of Spark don't mark their text as such.
        let is_text = column.physical_type() == Type::BYTE_ARRAY
            && matches!(
                column.converted_type(),
                ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::NONE
            );
        if !is_flat || !is_text {
            return StoredColumn::of_numbers(column);
        }
        Ok(StoredColumn {
            stored_as: Type::BYTE_ARRAY,
            is_nullable: column.max_def_level() > 0,
            is_unsigned: false,
            decimals: 0,
            width: -1,
            chunks: Vec::new(),
        })
    }

    pub fn is_text(&self) -> bool {
        self.stored_as == Type::BYTE_ARRAY
    }

    /// Adds its part of a group of `rows`, in a file of `length` bytes.
    pub fn push(&mut self, chunk: &ColumnChunkMetaData, rows: i64, length: u64) -> Option<()> {
        // Some writers give 0 as the place of a dictionary that they lack.
        let dictionary = chunk.dictionary_page_offset().filter(|&start| start > 0);
        let start = u64::try_from(dictionary.unwrap_or(chunk.data_page_offset())).ok()?;
        let bytes = usize::try_from(chunk.compressed_size()).ok()?;
        if chunk.num_values() != rows || start + bytes as u64 > length {
            return None;
        }
        self.chunks.reserve_exact(1);
        self.chunks.push(Chunk {
            start,
            bytes,
            rows: usize::try_from(rows).ok()?,
            codec: chunk.compression_codec(),
        });
        Some(())
    }

    /// Every row. A null is NaN, and a truth value 0 or 1.
    pub fn read(&self, file: &impl ChunkReader) -> Result<Vec<f64>> {
        let descriptor = self.descriptor()?;
        let unit = 10_f64.powi(self.decimals);
        let from_i32 = |value: i32| match self.is_unsigned {
            true => f64::from(value as u32),
            false => f64::from(value) / unit,
        };
        let from_i64 = |value: i64| match self.is_unsigned {
            true => value as u64 as f64,
            false => value as f64 / unit,
        };
        let mut values = Vec::new();
        for chunk in &self.chunks {
            let rows = chunk.rows;
            let pages = chunk.pages(file, &descriptor)?;
            values.extend(match get_column_reader(descriptor.clone(), pages) {
                ColumnReader::BoolColumnReader(reader) => decode(reader, rows, f64::NAN, f64::from),
                ColumnReader::Int32ColumnReader(reader) => decode(reader, rows, f64::NAN, from_i32),
                ColumnReader::Int64ColumnReader(reader) => decode(reader, rows, f64::NAN, from_i64),
                ColumnReader::FloatColumnReader(reader) => {
                    decode(reader, rows, f64::NAN, f64::from)
                }
                ColumnReader::DoubleColumnReader(reader) => {
                    decode(reader, rows, f64::NAN, f64::from)
                }
                ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                    decode(reader, rows, f64::NAN, |it| {
                        wide_decimal(it.data(), self.decimals)
                    })
                }
                _ => unreachable!("other types were refused"),
            }?);
        }
        Ok(values)
    }

    /// Every row of a column of text. A null is empty.
    pub fn read_text(&self, file: &impl ChunkReader) -> Result<Vec<String>> {
        let descriptor = self.descriptor()?;
        let text = |bytes: ByteArray| String::from_utf8_lossy(bytes.data()).into_owned();
        let mut cells = Vec::new();
        for chunk in &self.chunks {
            let pages = chunk.pages(file, &descriptor)?;
            let reader = ColumnReaderImpl::<ByteArrayType>::new(descriptor.clone(), pages);
            cells.extend(decode(reader, chunk.rows, String::new(), text)?);
        }
        Ok(cells)
    }

    /// The dictionary of the first rows of a column of text, or nothing.
    pub fn dictionary(&self, file: &impl ChunkReader) -> Result<Vec<String>> {
        let Some(chunk) = self.chunks.first() else {
            return Ok(Vec::new());
        };
        let page = chunk.pages(file, &self.descriptor()?)?.get_next_page()?;
        let Some(Page::DictionaryPage { buf, .. }) = page else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::new();
        let mut rest = &buf[..];
        while let Some((length, after)) = rest.split_first_chunk() {
            let entry = after.split_at_checked(u32::from_le_bytes(*length) as usize);
            let (entry, after) = entry.ok_or(ParquetError::EOF("a page ends early".into()))?;
            entries.push(String::from_utf8_lossy(entry).into_owned());
            rest = after;
        }
        Ok(entries)
    }

    fn descriptor(&self) -> Result<ColumnDescPtr> {
        let (repetition, levels) = match self.is_nullable {
            true => (Repetition::OPTIONAL, 1),
            false => (Repetition::REQUIRED, 0),
        };
        let field = types::Type::primitive_type_builder("", self.stored_as)
            .with_repetition(repetition)
            .with_length(self.width)
            .build()?;
        let path = ColumnPath::new(Vec::new());
        Ok(Arc::new(ColumnDescriptor::new(
            field.into(),
            levels,
            0,
            path,
        )))
    }
}

impl Chunk {
    fn pages(
        &self,
        file: &impl ChunkReader,
        column: &ColumnDescPtr,
    ) -> Result<Box<dyn PageReader>> {
        let bytes = file.get_bytes(self.start, self.bytes)?;
        let is_zstd = self.codec == CompressionCodec::ZSTD;
        let codec = match is_zstd {
            true => CompressionCodec::UNCOMPRESSED,
            false => self.codec,
        };
        let chunk = ColumnChunkMetaData::builder(column.clone())
            .set_compression_codec(codec)
            .set_total_compressed_size(self.bytes as i64)
            .build()?;
        let stored = SerializedPageReader::new(Arc::new(bytes), &chunk, self.rows, None)?;
        Ok(Box::new(Pages { stored, is_zstd }))
    }
}

/// Whether a chunk with this compression can be read.
pub(super) fn is_supported(codec: CompressionCodec) -> bool {
    use CompressionCodec::{GZIP, SNAPPY, UNCOMPRESSED, ZSTD};
    matches!(codec, UNCOMPRESSED | SNAPPY | GZIP | ZSTD)
}

/// The nearest double to an integer with its greatest byte first, which has so many
/// digits after its point.
fn wide_decimal(bytes: &[u8], decimals: i32) -> f64 {
    let is_negative = bytes.first().is_some_and(|&first| first >= 0x80);
    let push = |whole: i128, &byte: &u8| whole << 8 | i128::from(byte);
    let whole = bytes.iter().fold(-i128::from(is_negative), push);
    format!("{whole}e{}", -i64::from(decimals))
        .parse()
        .unwrap_or(f64::NAN)
}

fn decode<T: DataType, Cell: Clone>(
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    null: Cell,
    convert: impl Fn(T::T) -> Cell,
) -> Result<Vec<Cell>> {
    // A row's definition level is 0 if it is null. Only the others are stored.
    let mut levels = Vec::new();
    let mut stored = Vec::new();
    let (found, _, _) = reader.read_records(rows, Some(&mut levels), None, &mut stored)?;
    if found != rows {
        return Err(ParquetError::EOF("a column ends early".into()));
    }
    let mut stored = stored.into_iter().map(convert);
    if stored.len() == rows {
        return Ok(stored.collect());
    }
    let value = |level| match level {
        0 => null.clone(),
        _ => stored.next().unwrap_or_else(|| null.clone()),
    };
    Ok(levels.into_iter().map(value).collect())
}

/// The pages of a chunk. Those in Zstandard are unpacked here, because the
/// crate's decoder for them is written in C.
struct Pages {
    stored: SerializedPageReader<Bytes>,
    is_zstd: bool,
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else {
            return Ok(None);
        };
        // The second version of a page starts with levels that are not packed.
        let (bytes, plain, is_packed) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0, true),
            Page::DataPageV2 {
                buf,
                is_compressed,
                def_levels_byte_len,
                rep_levels_byte_len,
                ..
            } => (
                buf,
                *def_levels_byte_len + *rep_levels_byte_len,
                *is_compressed,
            ),
        };
        let Some((levels, values)) = bytes.split_at_checked(plain as usize) else {
            return Err(ParquetError::EOF("a page ends early".into()));
        };
        if self.is_zstd && is_packed {
            let mut unpacked = levels.to_vec();
            unpack_zstd(values, &mut unpacked)?;
            *bytes = unpacked.into();
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

fn unpack_zstd(mut frames: &[u8], unpacked: &mut Vec<u8>) -> Result<()> {
    while !frames.is_empty() {
        StreamingDecoder::new(&mut frames)
            .map_err(|why| ParquetError::General(why.to_string()))?
            .read_to_end(unpacked)?;
    }
    Ok(())
}
