use std::fs;
use std::path::Path;

use ergode_draws::{
    Draws, FORMAT_VERSION, Folder, Header, ProblemKind, Record, Summary, element_names,
};

use crate::{empty_folder, fixture};

fn read(folder: &Path, text: &str) -> Result<Summary, String> {
    fs::write(folder.join("a.csv"), text).unwrap();
    Summary::from_files(&[folder], None).map_err(|error| error.to_string())
}

#[test]
fn the_first_index_runs_fastest() {
    assert_eq!(
        element_names("z", &[2, 2]).collect::<Vec<_>>(),
        ["z.1.1", "z.2.1", "z.1.2", "z.2.2"]
    );
    assert_eq!(element_names("z", &[]).collect::<Vec<_>>(), ["z"]);
    assert_eq!(element_names("z", &[2, 0]).count(), 0);
}

#[test]
fn digits_round_trip() {
    let path = empty_folder("digits");
    let row = [
        0.1 + 0.2,
        5e-324,
        f64::MAX,
        -7.0,
        4e9,
        f64::NEG_INFINITY,
        -0.0,
        f64::NAN,
    ];
    let header = Header {
        columns: element_names("x", &[8]).collect(),
        ..Header::default()
    };
    let mut writer = Folder::create(&path)
        .unwrap()
        .chain(0, &[], &header)
        .unwrap();
    writer
        .write_row(&row)
        .and_then(|()| writer.finish())
        .unwrap();
    let text = fs::read_to_string(path.join("chain_1.csv")).unwrap();
    assert!(text.ends_with(",-7,4000000000.0,-inf,-0.0,nan\n"), "{text}");
    let summary = Summary::from_files(&[path.join("chain_1.csv")], None).unwrap();
    assert_eq!(
        summary.variables[..7]
            .iter()
            .map(|row| row.estimates.mean)
            .collect::<Vec<_>>(),
        row[..7]
    );
}

#[test]
fn columns_that_start_as_copies_may_part() {
    let (path, width) = (empty_folder("duplicates"), 40);
    // Three columns repeat, but for one draw in each of the later ones, whose
    // text then begins with its original's.
    let value = |draw: usize, column: usize| {
        let more = if draw == column && column > 20 {
            "5"
        } else {
            ""
        };
        format!("{}.12345678{more}", draw * draw % 17 + column % 3)
            .parse::<f64>()
            .unwrap()
    };
    let rows: Vec<f64> = (0..50 * width)
        .map(|at| value(at / width, at % width))
        .collect();
    let header = Header {
        columns: element_names("x", &[width]).collect(),
        ..Header::default()
    };
    let mut writer = Folder::create(&path)
        .unwrap()
        .chain(0, &[], &header)
        .unwrap();
    rows.chunks(width)
        .try_for_each(|row| writer.write_row(row))
        .and_then(|()| writer.finish())
        .unwrap();
    let draws = Draws::from_files(&[path.join("chain_1.csv")], None, |_| Ok(())).unwrap();
    assert_eq!(draws.chains, [rows]);
    for (column, row) in draws.summary(None).variables.iter().enumerate() {
        let mean = (0..50).map(|draw| value(draw, column)).sum::<f64>() / 50.0;
        assert_eq!(row.name, format!("x[{}]", column + 1));
        assert!((row.estimates.mean - mean).abs() < 1e-12, "{row:?}");
    }
}

#[test]
fn a_fit_is_never_overwritten() {
    let path = empty_folder("claim").join("fit");
    let first = Folder::create(&path).unwrap();
    assert!(
        Folder::create(&path)
            .unwrap_err()
            .to_string()
            .contains("another run is writing")
    );
    assert!(
        Folder::fresh(path.to_str().unwrap())
            .unwrap()
            .path()
            .ends_with("fit-2")
    );
    first.discard();
    assert!(!path.exists());
    Folder::create(&path)
        .unwrap()
        .write_record(&Record::default())
        .unwrap();
    assert!(
        Folder::create(&path)
            .unwrap_err()
            .to_string()
            .contains("already holds a fit")
    );
}

#[test]
fn a_later_format_is_refused() {
    let path = empty_folder("later");
    let record = Record {
        format_version: FORMAT_VERSION + 1,
        ..Record::default()
    };
    Folder::create(&path)
        .unwrap()
        .write_record(&record)
        .unwrap();
    assert!(
        Summary::from_files(&[path], None)
            .unwrap_err()
            .to_string()
            .contains("needs a newer ergode")
    );
}

#[test]
fn the_saved_warm_up_of_cmdstan_is_left_out() {
    let text = fs::read_to_string(fixture("cmdstan.csv")).unwrap();
    let rows: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let last_field = |row: &&str| row.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let mean = rows[rows.len() - 10..].iter().map(last_field).sum::<f64>() / 10.0;
    // Without adaptation CmdStan doesn't mark the end of warm-up.
    for text in [
        text.clone(),
        text.replace("Adaptation terminated", ""),
        text.replace('\n', "\r\n"),
    ] {
        let summary = read(&empty_folder("cmdstan"), &text).unwrap();
        assert!(
            summary.complete
                && summary.chains[0].draws == 10
                && summary.chains[0].depth_hits == Some(0)
        );
        assert!((summary.variables.last().unwrap().estimates.mean - mean).abs() < 1e-14);
    }
}

#[test]
fn a_file_cut_anywhere_gives_only_whole_rows() {
    let (folder, head) = (empty_folder("cut"), "# num_samples = 4\nlp__,x\n");
    let rows = "-1,125\n-2,125\n-3,125\n";
    for end in 0..=rows.len() {
        let summary = read(&folder, &format!("{head}{}", &rows[..end])).unwrap();
        assert_eq!(summary.chains[0].draws, end / 7);
        assert_eq!(summary.verdict.problems[0].kind, ProblemKind::Incomplete);
        assert!(end < 7 || summary.get("x").unwrap().mean == 125.0);
    }
}

#[test]
fn files_saved_by_other_programs_are_read() {
    let folder = empty_folder("others");
    for text in [
        "\u{feff}x.1.2,y\r\n1,NA\r\n\r\n3,2",
        "\"x[1,2]\",\"y\"\n\"1\", nan\n3 ,2\n,\n",
        "x.1.2,y\n1,\n3,2\n",
    ] {
        let summary = read(&folder, text).unwrap();
        assert_eq!(
            (
                summary.get("x[1,2]").unwrap().mean,
                summary.variables[1].non_finite
            ),
            (2.0, 1)
        );
    }
}

#[test]
fn malformed_files_name_the_line_and_the_cause() {
    let folder = empty_folder("malformed");
    for (text, expected) in [
        ("", "no line of column names"),
        ("1,2\n3,4\n", "no line of column names"),
        ("a;b\n1;2\n", "separated by commas"),
        (",a\n0,1.5\n", "a column has no name"),
        (
            "# c\na,b\n1,2\n3,four\n",
            "line 4: `b` is \"four\", which is not a number",
        ),
        (
            "a,b\n1\n3,4\n",
            "line 2: the row has 1 values, but the header has 2",
        ),
        (
            "lp,Accept Stat,divergent\n1,1,1\n",
            "would hide divergences",
        ),
        ("My fit\na,b\n1,2\n", "if a title stands above"),
        ("a,b\r1,2\r", "end in CR alone"),
        ("a,b\n#N/A,2\n", "line 2: `a` is \"#N/A\""),
        (
            "a,b\n1,2\n# Adaptation terminated\na,b\n3,4\n",
            "as when files are joined",
        ),
        (
            "chain,a\n1,2\n1.5,3\n",
            "line 3: `chain` numbers the chains",
        ),
        ("a,.chain,.log_weight\n1,1,0\n", "have weights"),
        ("a\n1\n# ergode_problem = {\n", "is damaged"),
        ("a,b\n1,2,3\n", "line 2: the row has more values"),
    ] {
        let message = read(&folder, text).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
    fs::write(folder.join("b.csv"), "a,c\n1,2\n").unwrap();
    assert!(
        read(&folder, "a,b\n1,2\n")
            .unwrap_err()
            .contains("b.csv: its columns differ")
    );
}

#[test]
fn a_change_of_letter_case_hides_nothing() {
    let (folder, text) = (
        empty_folder("case"),
        fs::read_to_string(fixture("cmdstan.csv")).unwrap(),
    );
    let chains = |text: &str| format!("{:?}", read(&folder, text).unwrap().chains);
    for text in [
        text.replace("Adaptation terminated", ""),
        text.replace("save_warmup", ""),
    ] {
        assert_eq!(chains(&text.to_uppercase()), chains(&text));
    }
    assert_eq!(
        read(&folder, "LP__,Divergent__,X\n0,1,2\n")
            .unwrap()
            .divergences(),
        1
    );
}

#[test]
fn draws_are_loaded_only_if_there_is_room() {
    let load = |require| Draws::from_files(&[fixture("arviz")], Some(1), require);
    assert_eq!(load(|_| Ok(())).unwrap().chains.len(), 3);
    let message = load(|bytes| Err(format!("would take {bytes} bytes")))
        .unwrap_err()
        .to_string();
    let bytes = 4 * 8 * load(|_| Ok(())).unwrap().chains[0].len();
    assert!(
        message.contains(&format!(
            "arviz: loading the draws would take {bytes} bytes."
        )),
        "{message}"
    );
}

#[test]
fn one_table_may_hold_every_chain() {
    let path = empty_folder("table").join("a.csv");
    let load = |text: &str| {
        fs::write(&path, text).unwrap();
        Draws::from_files(&[&path], None, |_| Ok(())).unwrap()
    };
    for text in [
        "# id = 1\nchain__,iter__,draw__,lp__,x\n1.0,1,1,-1,10\n1.0,2,2,-2,20\n2.0,1,3,-3,30\n2.0,2,4,-4,40\n",
        "\"\",\"lp__\",\"x\",\".chain\",\".iteration\",\".draw\"\n\"1\",-1,10,1,1,1\n\"2\",-2,20,1,2,2\n\"3\",-3,30,2,1,3\n\"4\",-4,40,2,2,4",
        "lp__,Chain,x\n-1,0,10\n-3,1,30\n-2,0,20\n-4,1,40\n",
        "chain,draw,lp__,x\n0,1,-2,20\n1,1,-4,40\n1,0,-3,30\n0,0,-1,10\n",
    ] {
        let draws = load(text);
        assert_eq!(draws.header.columns, ["lp__", "x"], "{text}");
        assert_eq!(
            draws.chains,
            [[-1.0, 10.0, -2.0, 20.0], [-3.0, 30.0, -4.0, 40.0]],
            "{text}"
        );
    }
    // A model may have a variable of that name.
    assert_eq!(
        load("# id = 1\nlp__,chain\n-1,1\n-2,2\n").chains,
        [[-1.0, 1.0, -2.0, 2.0]]
    );
}

#[test]
fn chains_that_disagree_in_one_table_are_seen_to() {
    let chains: Vec<Vec<f64>> = (0..4)
        .map(|chain| {
            crate::series(chain, 500, 0.0)
                .iter()
                .map(|x| x + 0.5 * (chain % 2) as f64)
                .collect()
        })
        .collect();
    let rows = (1..)
        .zip(&chains)
        .flat_map(|(number, draws)| draws.iter().map(move |x| format!("{x},{number}\n")));
    let summary = read(
        &empty_folder("disagree"),
        &format!("x,.chain\n{}", rows.collect::<String>()),
    )
    .unwrap();
    assert_eq!(
        summary.get("x").unwrap().r_hat,
        ergode_draws::Estimates::of(&chains).r_hat
    );
    assert_eq!(summary.verdict.problems[0].kind, ProblemKind::RHat);
}

#[test]
fn any_name_of_one_line_reads_back() {
    let path = empty_folder("names");
    let columns = ["poly(x, 2).1", "C(g, \"a\")", "\"", " x"]
        .map(String::from)
        .into();
    let header = Header {
        columns,
        ..Header::default()
    };
    Folder::create(&path)
        .unwrap()
        .chain(0, &[], &header)
        .unwrap();
    assert_eq!(
        Draws::from_files(&[path], None, |_| Ok(()))
            .unwrap()
            .header
            .columns,
        header.columns
    );
}

/// The null device takes any write, but can't be made to reach the disk.
#[cfg(target_os = "linux")]
#[test]
fn a_long_run_is_complete_only_once_its_draws_are_on_the_disk() {
    for (total, waits) in [(0.5, false), (1.5, true)] {
        let path = empty_folder("durable");
        let folder = Folder::create(&path).unwrap();
        folder.write_record(&Record::default()).unwrap();
        std::os::unix::fs::symlink("/dev/null", path.join("chain_1.csv")).unwrap();
        let record = Record {
            complete: true,
            seconds: ergode_draws::Seconds {
                total,
                ..Default::default()
            },
            ..Record::default()
        };
        assert_eq!(
            folder.finish(&record, &Header::default(), &[0]).is_err(),
            waits
        );
        assert_eq!(Record::read(&path).unwrap().complete, !waits);
    }
}
