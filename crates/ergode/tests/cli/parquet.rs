//! Fits in Parquet.

use crate::Project;

#[test]
fn every_command_reads_parquet_as_it_does_csv() {
    let project =
        Project::generating("matrix[2, 3] m = rep_matrix(x, 2, 3); real n = not_a_number();");
    let results = ["csv", "parquet"].map(|format| {
        let printed = |arguments: String| project.run(&arguments, 0).stdout;
        let results = [
            printed(format!(
                "sample model.stan --seed 1 --format {format} --output {format}"
            )),
            printed(format!("summary {format} --json")),
            printed(format!("summary {format}/chain_2.{format} --json")),
            printed(format!(
                "generate model.stan --fit {format} --seed 1 --format {format} --output g-{format}"
            )),
            printed(format!(
                "sample model.stan --init {format} --seed 1 --output i-{format}"
            )),
            printed(format!(
                "pathfinder model.stan --seed 1 --format {format} --output p-{format}"
            )),
            printed(format!("summary p-{format} --json")),
        ];
        project.run(&format!("report {format}"), 0);
        (
            results,
            project
                .read(&format!("{format}/report.html"))
                .replace(&format!("\"title\":\"{format}\""), ""),
        )
    });
    assert!(results[0] == results[1]);
    assert!(
        project
            .files("g-parquet", "parquet")
            .iter()
            .all(|file| file.starts_with(b"PAR1"))
    );
}
