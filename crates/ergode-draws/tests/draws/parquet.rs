use std::fs;
use std::path::Path;

use ergode_draws::{Draws, Folder, Format, Header, element_names};

use crate::empty_folder;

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
                .contains("not Parquet as ergode writes it")
        );
        for byte in [0, 0x7f, 0xff] {
            fs::write(path, [&bytes[..at], &[byte], &bytes[at + 1..]].concat()).unwrap();
            assert!(read(&folder).ok().is_none_or(|values| values.len() == 2));
        }
    }
}
