use std::fs;
use std::path::{Path, PathBuf};

use ergode_draws::{Draws, Folder, Format, Header, Summary, element_names};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;

use crate::{empty_folder, fixture};

fn start(name: &str, width: usize) -> (Folder, Header) {
    let folder = Folder::create(&empty_folder(name))
        .unwrap()
        .with_format(Format::Parquet);
    (
        folder,
        Header {
            columns: element_names("x", &[width]).collect(),
            ..Header::default()
        },
    )
}

fn read(folder: &Folder) -> Result<Vec<f64>, String> {
    Ok(Draws::from_files(&[folder.path()], Some(1), |_| Ok(()))
        .map_err(|error| error.to_string())?
        .chains
        .remove(0))
}

#[test]
fn tables_of_any_shape_read_back_before_and_after_they_are_sealed() {
    for (width, draws) in [(1, 0), (1, 1), (14, 9), (15, 17), (503, 1100)] {
        let (folder, header) = start("shapes", width);
        let values: Vec<f64> = (0..width * draws).map(|index| index as f64 / 3.0).collect();
        let (mut writer, mut written) = (folder.chain(0, &[], &header).unwrap(), 0);
        for part in values.chunks((width * draws.div_ceil(2)).max(1)) {
            part.chunks(width)
                .try_for_each(|row| writer.write_row(row))
                .and_then(|()| writer.flush())
                .unwrap();
            written += part.len();
            assert!(read(&folder).unwrap() == values[..written]);
            writer.finish().unwrap();
        }
        assert!(read(&folder).unwrap() == values && !folder.path().join("chain_1.rows").exists());
    }
}

#[test]
fn a_journal_cut_anywhere_or_sealed_already_is_gone_on_with() {
    let (folder, header) = start("journal", 2);
    let [table, journal] = ["chain_1.parquet", "chain_1.rows"].map(|name| folder.path().join(name));
    let mut writer = folder.chain(0, &[], &header).unwrap();
    [[1.0, 2.0], [3.0, 4.0]]
        .iter()
        .try_for_each(|row| writer.write_row(row))
        .and_then(|()| writer.flush())
        .unwrap();
    let (empty, rows) = (fs::read(&table).unwrap(), fs::read(&journal).unwrap());
    writer.finish().unwrap();
    let sealed = fs::read(&table).unwrap();
    let cuts = (0..=rows.len()).map(|end| (&empty, &rows[..end], end.saturating_sub(8) / 16));
    for (file, rows, draws) in cuts.chain([(&sealed, &rows[..], 2)]) {
        fs::write(&table, file)
            .and_then(|()| fs::write(&journal, rows))
            .unwrap();
        let (mut writer, written) = folder.reopen_chain(0, &[], &header).unwrap();
        writer
            .write_row(&[5.0, 6.0])
            .and_then(|()| writer.finish())
            .unwrap();
        assert_eq!(written.draws, draws as u64);
        assert_eq!(
            read(&folder).unwrap(),
            [&[1.0, 2.0, 3.0, 4.0][..2 * draws], &[5.0, 6.0]].concat()
        );
    }
}

#[test]
fn a_damaged_file_is_refused_or_has_its_shape() {
    let (folder, header) = start("damaged", 2);
    let mut writer = folder.chain(0, &[("seed", "1".into())], &header).unwrap();
    writer
        .write_row(&[1.0, 2.0])
        .and_then(|()| writer.finish())
        .unwrap();
    let path: &Path = &folder.path().join("chain_1.parquet");
    let bytes = fs::read(path).unwrap();
    for at in 0..bytes.len() {
        fs::write(path, &bytes[..at]).unwrap();
        assert!(
            read(&folder)
                .unwrap_err()
                .contains("it is damaged, or not Parquet")
        );
        for byte in [0, 0x7f, 0xff] {
            fs::write(path, [&bytes[..at], &[byte], &bytes[at + 1..]].concat()).unwrap();
            assert!(read(&folder).ok().is_none_or(|values| values.len() == 2));
        }
    }
}

#[test]
fn the_parquet_crate_reads_what_is_written_here() {
    let (folder, header) = start("crate", 20);
    let values: Vec<f64> = (0..20 * 30).map(|index| f64::from(index) / 3.0).collect();
    let mut writer = folder.chain(0, &[], &header).unwrap();
    for row in values.chunks(20) {
        writer.write_row(row).unwrap();
    }
    writer.finish().unwrap();
    let file = fs::File::open(folder.path().join("chain_1.parquet")).unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    let mut found = Vec::new();
    for row in reader.get_row_iter(None).unwrap() {
        let row = row.unwrap();
        found.extend((0..20).map(|column| row.get_double(column).unwrap()));
    }
    assert_eq!(found, values);
}

/// The files of `make_parquet.py` that hold its one table.
const FOREIGN: [&str; 6] = [
    "pyarrow", "groups", "pages_v2", "pandas", "polars", "duckdb",
];

fn foreign(name: &str) -> PathBuf {
    fixture(&format!("parquet/{name}.parquet"))
}

fn load(path: &Path, threads: usize) -> Result<Draws, String> {
    Draws::from_files(&[path], Some(threads), |_| Ok(())).map_err(|error| error.to_string())
}

#[test]
fn tables_of_other_programs_are_read() {
    let row = |number: i32| {
        let n = f64::from(number);
        let divergent = if number % 3 == 0 { 1.0 } else { 0.0 };
        let gap = if number % 2 == 1 { f64::NAN } else { 0.0 - n };
        [(0.0 - n) / 4.0, divergent, n + 0.5, 4e9 + n, gap]
    };
    let chains = [0..6, 10..16].map(|numbers| numbers.flat_map(row).collect::<Vec<_>>());
    for name in FOREIGN {
        for threads in [1, 3] {
            let draws = load(&foreign(name), threads).unwrap();
            let columns = ["lp__", "divergent__", "single", "large", "gaps"];
            assert_eq!(draws.header.columns, columns, "{name}");
            assert_eq!(
                format!("{:?}", draws.chains),
                format!("{chains:?}"),
                "{name}"
            );
            let summary = Summary::from_files(&[foreign(name)], Some(threads)).unwrap();
            assert_eq!(summary.divergences(), 4);
            assert_eq!(summary.to_string(), draws.summary(None).to_string());
        }
    }
}

#[test]
fn tables_that_are_not_of_draws_are_refused_with_the_reason() {
    for (name, reason) in [
        ("text", "the column `model` holds text"),
        ("list", "the column `theta` holds lists"),
        ("date", "the column `day` holds dates"),
        ("brotli", "it is compressed with BROTLI"),
        ("no_chain", "row 2: `.chain` numbers the chains"),
        ("weights", "have weights"),
    ] {
        let message = load(&foreign(name), 1).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn a_damaged_table_of_another_program_is_refused_or_has_its_rows() {
    let path = empty_folder("foreign").join("draws.parquet");
    for name in ["pages_v2", "groups", "duckdb"] {
        let intact = fs::read(foreign(name)).unwrap();
        for at in 0..intact.len() {
            for byte in [0, 0xff, intact[at] ^ 1, intact[at] ^ 0x10] {
                let mut bytes = intact.clone();
                bytes[at] = byte;
                // To empty a file that has data, ext4 waits for the disk.
                let _ = fs::remove_file(&path);
                fs::write(&path, bytes).unwrap();
                match load(&path, 1) {
                    Ok(draws) => {
                        let values: usize = draws.chains.iter().map(Vec::len).sum();
                        assert_eq!(values, 12 * draws.header.columns.len(), "{name} {at}");
                    }
                    // That is the message for a panic that was caught.
                    Err(message) => assert!(!message.contains("can't be decoded"), "{name} {at}"),
                }
            }
        }
    }
}
