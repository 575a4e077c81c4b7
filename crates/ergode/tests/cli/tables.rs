//! Data from tables, and the labels in them.

use serde_json::{Value, json};

use crate::Project;

const GROUPS: &str = "
    data { int N, J; vector[N] y; array[N] int<lower=1, upper=J> site; }
    parameters { vector[J] a; }
    model { a ~ std_normal(); y ~ normal(a[site], 1); }";

const CLEAN: &str = "site,y\nnorth,1.5\nsouth,-2\nnorth,1250.25\neast,0.125\n";

/// The data that a fit saw, which it keeps.
fn as_read(project: &Project, data: &str) -> Value {
    project.sample(&format!("{data} --with-data --draws 10"));
    serde_json::from_str(&project.read("fit/ergode-data.json")).unwrap()
}

fn refusal(project: &Project, table: &str) -> String {
    project.write("table.csv", table);
    project.run("check model.stan --data table.csv", 1).stderr
}

#[test]
fn a_table_gives_the_same_data_however_it_was_saved() {
    let project = Project::new(GROUPS);
    let expected = json!({"N": 4, "J": 3, "y": [1.5, -2, 1250.25, 0.125], "site": [2, 3, 2, 1]});
    for table in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Survey of 2026,\n\n{CLEAN},\n\n"),
        format!("# By site, all years\n{CLEAN}"),
        // As R writes it, with a column that the program has no use for.
        "\"\",\"site\",\"y\",\"note\"\n\"1\",\"north\",1.5,NA\n\"2\",\"south\",-2,\"a, b\"\n\
         \"3\",\"north\",1250.25,3\n\"4\",\"east\",1.25e-01,\n"
            .to_owned(),
    ] {
        project.write("table.csv", &table);
        assert_eq!(as_read(&project, "--data table.csv"), expected, "{table}");
    }
}

#[test]
fn a_cell_that_is_missing_or_in_doubt_is_named() {
    let project = Project::new(GROUPS);
    for (from, to, message) in [
        ("-2", "", "`y[2]` (line 3, column 2 of table.csv) is empty"),
        (
            "east",
            "NA",
            "`site[4]` (line 5, column 1 of table.csv) is NA",
        ),
        ("-2", "-2o", "is \"-2o\", but the column also has numbers"),
        ("-2", "\"1,250\"", "may have decimals or thousands"),
        ("-2", "12%", "write it as a plain number"),
        (
            "-2",
            "-2,7",
            "line 3: it has 3 cells, but line 1 names only 2",
        ),
        (
            "east",
            "Total",
            "line 5: this row seems to add up the others",
        ),
        (
            "east",
            "North.",
            "is \"north\", but another row has \"North.\"",
        ),
        ("site,y", "Site,Y", "the data has `Y`, but names must match"),
    ] {
        let stderr = refusal(&project, &CLEAN.replace(from, to));
        assert!(stderr.contains(message), "{stderr}");
    }
    let single = Project::new("data { int N; vector[N] y; }");
    assert!(refusal(&single, "y\n1\n\n2\n").contains("line 4: the line above is blank"));
    assert!(refusal(&single, "y\n1\n\"\"\n2\n").contains("`y[2]` (line 3, column 1"));
    assert!(refusal(&single, "y\nlow\nhigh\n").contains("`y` has text such as \"high\""));
    single.write("table.csv", "y\n1,5\n-2,25\n");
    assert_eq!(
        as_read(&single, "--data table.csv")["y"],
        json!([1.5, -2.25])
    );
}

#[test]
fn later_data_win_and_a_misspelt_name_is_refused() {
    let project = Project::new(GROUPS);
    project.write("table.csv", CLEAN);
    let data = as_read(&project, "--data table.csv --data J=5 --data y=[1,2,3,4]");
    assert_eq!([&data["J"], &data["y"]], [&json!(5), &json!([1, 2, 3, 4])]);
    project.fails(
        "check model.stan --data table.csv --data j=5",
        2,
        &["--data gives `j`"],
    );
}

#[test]
fn columns_with_one_bound_share_their_codes() {
    let games = "home,away\nLeeds,York\nYork,Bath\n";
    let project = Project::new("data { int N, T; array[N] int<lower=1, upper=T> home, away; }");
    project.write("table.csv", games);
    let expected = json!({"N": 2, "T": 3, "home": [2, 3], "away": [3, 1]});
    assert_eq!(as_read(&project, "--data table.csv"), expected);
    let unbounded = Project::new("data { int N; array[N] int home, away; }");
    let stderr = refusal(&unbounded, "home,away\nLeeds,York\nYork,Bath\nBath,York\n");
    assert!(stderr.contains("both have the label \"York\""), "{stderr}");
}

#[test]
fn labels_name_the_results() {
    let project = Project::new(GROUPS);
    project.write("table.csv", CLEAN);
    let outcome = project.sample("--data table.csv");
    assert!(
        outcome
            .stderr
            .contains("the codes of `site` are 1 for \"east\", 2 for \"north\"")
    );
    assert!(outcome.stdout.contains("\na[north] "), "{}", outcome.stdout);
    assert_eq!(project.run("summary fit", 0).stdout, outcome.stdout);
    let chosen = project
        .run("summary fit --json --vars a[south],a[2]", 0)
        .stdout;
    let rows = &serde_json::from_str::<Value>(&chosen).unwrap()["variables"];
    assert_eq!([&rows[0]["name"], &rows[1]["label"]], ["a[3]", "a[north]"]);
    assert_eq!(rows.as_array().unwrap().len(), 2);
    // The posterior mean of `a[south]` is half its one observation.
    let [mean, error] = ["mean", "mcse_mean"].map(|key| rows[0][key].as_f64().unwrap());
    assert!((mean + 1.0).abs() < 4.0 * error);
    project.fails("summary fit --vars b", 2, &["its variables are lp__, a"]);
}

#[test]
fn derived_values_do_not_crowd_out_parameters() {
    let project = Project::new(
        "parameters { vector[18] b; } model { b ~ std_normal(); }
         generated quantities { vector[200] log_lik = rep_vector(b[1], 200), y_rep = log_lik; }",
    );
    let table = project.sample("").stdout;
    assert!(
        table.contains("\nb[18] ") && table.contains("199 more log_lik"),
        "{table}"
    );
    // A file from elsewhere doesn't say which of its columns are parameters.
    let chain = project.read("fit/chain_1.csv");
    let rows = Vec::from_iter(chain.lines().filter(|line| !line.starts_with('#')));
    project.write("bare.csv", &(rows.join("\n") + "\n"));
    assert!(
        project
            .run("summary bare.csv", 0)
            .stdout
            .contains("\nb[18] ")
    );

    let many = Project::new(
        "parameters { vector[18] b; real c; } model { b ~ std_normal(); c ~ std_normal(); }
         generated quantities { vector[18] d = b, e = b, f = b, g = b, h = b, i = b, j = b; }",
    );
    let table = many.sample("").stdout;
    for line in ["\nb[18] ", "\nc ", "\nd[1] ", "\n... 108 more "] {
        assert!(table.contains(line), "{table}");
    }
}
