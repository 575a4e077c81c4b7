//! Our parsers on seeded mutations of good input. Each must accept it or give a
//! message, and never panic.
//!
//! `ERGODE_MUTATIONS=FIRST..END` picks other mutations than the usual quick
//! few.

use std::fs;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use ergode::cmdstan::Request;
use ergode::{Data, Model, Summary};
use rand::prelude::*;

/// What any of the formats may trip on.
const ODDITIES: &str = "0 -1 1.5 1e999 -0 1e-999 2147483647 2147483648 -2147483649 18446744073709551616 NaN -Inf NA null \
    \u{feff} \0 \r \r\n \n é \u{2028} \\ \" ' ` # // /* */ [ ] { } ( ) < > , ; : = . - + | ? ! ~ [] () {} 1:0 L e";

/// Cuts text into words, numbers and single signs.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let is_in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte) || !byte.is_ascii();
    text.chunk_by(|a, b| is_in_word(a) && is_in_word(b))
        .collect()
}

fn mutated(samples: &[Vec<u8>], rng: &mut SmallRng) -> Vec<u8> {
    let [mut own, other] = [(); 2].map(|()| tokens(samples.choose(rng).unwrap()));
    for _ in 0..*[1, 1, 1, 2, 3, 8].choose(rng).unwrap() {
        let mut stretch = |len: usize| {
            let start = rng.random_range(0..=len);
            start..len.min(start + [0, 1, 1, 1, 2, 5, 30].choose(rng).unwrap())
        };
        let place = stretch(own.len());
        let near = stretch(own.len());
        let far = stretch(other.len());
        let new = match rng.random_range(0..12) {
            0 | 1 => Vec::new(),
            2 | 3 => other[far].to_vec(),
            4 => own[near].repeat(*[1, 2, 70].choose(rng).unwrap()),
            5 | 6 => vec![ODDITIES.split(' ').choose(rng).unwrap().as_bytes()],
            // A word for a word and a number for a number leave the syntax
            // good, and so reach the later checks.
            _ => {
                let kind =
                    |token: &[u8]| (token[0].is_ascii_alphabetic(), token[0].is_ascii_digit());
                let Some(at) = (place.start..own.len()).find(|&at| kind(own[at]) != (false, false))
                else {
                    continue;
                };
                let pool = if rng.random() {
                    own.clone()
                } else {
                    other.clone()
                };
                own[at] = pool
                    .into_iter()
                    .filter(|it| kind(it) == kind(own[at]))
                    .choose(rng)
                    .unwrap_or(own[at]);
                continue;
            }
        };
        own.splice(place, new);
    }
    let mut bytes = own.concat();
    match rng.random_range(0..20) {
        0 => bytes.truncate(rng.random_range(0..=bytes.len())),
        1 => bytes
            .choose_mut(rng)
            .into_iter()
            .for_each(|byte| *byte = rng.random()),
        _ => {}
    }
    bytes
}

fn fuzz(
    name: &str,
    samples: &[Vec<u8>],
    read: impl Fn(&[u8]) -> Result<(), String> + RefUnwindSafe,
) {
    samples.iter().for_each(|sample| read(sample).unwrap());
    let range = std::env::var("ERGODE_MUTATIONS").unwrap_or("0..1500".into());
    let [first, end] =
        <[&str; 2]>::from(range.split_once("..").unwrap()).map(|it| it.parse::<u64>().unwrap());
    let mut accepted = 0;
    let mut wrong = Vec::new();
    for seed in first..end {
        let input = mutated(samples, &mut SmallRng::seed_from_u64(seed));
        match catch_unwind(|| read(&input)) {
            Ok(Ok(())) => accepted += 1,
            Ok(Err(message)) if !message.is_empty() => {}
            _ => {
                wrong.push(scratch(&format!("{seed}.{name}")));
                fs::write(wrong.last().unwrap(), input).unwrap();
            }
        }
    }
    println!("{name}: {accepted} of {} accepted", end - first);
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!((end - first) / 50 < accepted && accepted < end - first);
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}"))
}

fn texts(samples: &[&str]) -> Vec<Vec<u8>> {
    samples
        .iter()
        .map(|text| text.as_bytes().to_vec())
        .collect()
}

fn words(error: impl ToString) -> String {
    error.to_string()
}

#[test]
fn stan() {
    let suite = fs::read_dir("../../suite").unwrap();
    let mut paths: Vec<_> = suite.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "stan"));
    paths.sort();
    let samples: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    fuzz("stan", &samples, |bytes| {
        let checked = ergode_lang::check_source("m.stan", &String::from_utf8_lossy(bytes), &[]);
        checked
            .map(drop)
            .map_err(words)
            .inspect_err(|message| assert!(message.contains("--> m.stan:")))
    });
}

/// Loads the data into a program, which asks for every kind of variable.
fn load(name: &str, bytes: &[u8], declarations: &str) -> Result<(), String> {
    let data = Data::from_bytes(Path::new(name), bytes).map_err(words)?;
    let program = format!(
        "data {{ int<lower=0> N; array[N] int k; matrix[N, 3] m; array[2, N] vector[1] a; real x; {declarations} }}"
    );
    Model::from_source(&program, data, 1)
        .map(drop)
        .map_err(words)
}

#[test]
fn json() {
    let samples = texts(&[
        r#"{"N": 2, "k": [1, true], "m": [[1, -2.5e-3, NaN], [4, "-inf", 6]], "a": [[[1], [2]], [[3], [4]]], "x": [1],
            "t": [{"1": 1, "2": {"1": [1, 2]}}, {"2": {"1": [3, 4]}, "1": 2}], "é\u00e9\n": {"b": [null, "c"]}}"#,
        r#"{"N":0,"k":[],"a":[[],[]],"x":Infinity,"t":[],"extra":[[{"3":[{"1":0}]}],[1,[2]]]}"#,
    ]);
    fuzz("json", &samples, |bytes| {
        load("d.json", bytes, "array[N] tuple(int, tuple(complex,)) t;")
    });
}

#[test]
fn r_dump() {
    let samples = texts(&[
        "N <- 2L\nk <- c(a = 1, TRUE)\n\"m\" <-\nstructure(c(1, -2.5e-3, NaN, 4:2), .Dim = c(2L, 3L), dimnames = list(NULL, 'b'))
         a = structure(numeric(4), dim = c(2, 2, 1)); `x` <- -Inf # é\nother <- list(c('it\\'s', NA), factor(1))",
        "N <- 0\nk <- integer(0)\nm <- structure(double(0), .Dim = c(0, 3))\nx <- as.numeric(c(.5))\nb <- structure(1:6, dim = 2:3)",
    ]);
    fuzz("R", &samples, |bytes| load("d.R", bytes, ""));
}

#[test]
fn stan_csv() {
    let rows = "-1,0.9,0.5,2,3,0,1.5,0.1,1,inf\n-2,0.8,0.5,10,7,1,2.5,-0.3,2,nan\n-1.5,1,0.5,1,1,0,2,0.7,3,1e-3\n";
    let names =
        "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,x,m.1.1,m.2.1";
    let samples = texts(&[
        &format!(
            "# num_samples = 6 (Default)\n# num_warmup = 3\n# save_warmup = true\n# thin = 1\n# max_depth = 10
             # parameter_columns = 1\n{names}\n{rows}# Adaptation terminated\n{rows}{rows}#  Elapsed Time: 1 seconds\n"
        ),
        "# method = pathfinder\n\"lp_approx__\",\"lp__\",\"t:1\",\"z.real\",\"y[1,2]\"\r\n1,2,3,4,NA\r\n5,6,7,8,9\r\n2,1,0,3,4",
    ]);
    fuzz("csv", &samples, |bytes| {
        let paths = [scratch(&format!("{}.csv", std::process::id()))];
        fs::write(&paths[0], bytes).unwrap();
        let draws = ergode::load(&paths, Some(1));
        let summary = Summary::from_files(&paths, Some(1));
        fs::remove_file(&paths[0]).unwrap();
        draws.map_err(words).and(
            summary
                .map(|summary| drop(format!("{summary:#}")))
                .map_err(words),
        )
    });
}

#[test]
fn cmdstan_arguments() {
    let samples = texts(&[
        "id=2 random seed=7 data file=d.json init=0.5 output file=o.csv refresh=10 sig_figs=6 method=sample num_samples=10 \
         thin=2 save_warmup=1 algorithm=hmc engine=nuts max_depth=9 metric=dense_e stepsize=0.1 adapt engaged=1 delta=0.9",
        "optimize algorithm=lbfgs history_size=4 tol_grad=1e-8 jacobian=true iter=5 output file=o.csv",
        "variational algorithm=fullrank iter=7 adapt iter=8 eval_elbo=9",
        "method=pathfinder num_paths=2 psis_resample=0 num_threads=2",
        "laplace mode=m.csv draws=3 help-all",
        "generate_quantities fitted_params=f.csv info",
    ]);
    fuzz("words", &samples, |bytes| {
        let line = String::from_utf8_lossy(bytes);
        if let Request::Run(arguments) =
            ergode::cmdstan::parse(&line.split(' ').collect::<Vec<_>>())?
        {
            assert!(!arguments.lines().is_empty() && arguments.json()["method"].is_object());
        }
        Ok(())
    });
}
