//! Fits whose chains run as separate tasks.

use ergode::{Data, Fit, Method, Model, Sampler, Settings, Source};

const TWO_MODES: &str = "
    parameters { real x; vector[2] y; }
    model { 9 ~ normal(square(x), 0.5); y ~ normal(x, 1); }
    generated quantities { real r = normal_rng(x, 1); }";

fn model(program: &str) -> Model {
    Model::from_source(program, Data::default(), 1).unwrap()
}

fn settings(chains: usize) -> Settings {
    Settings {
        chains,
        draws: 40,
        seed: 3,
        ..Settings::default()
    }
}

/// Also returns how many tasks it took. The latest task always goes first.
fn in_tasks<'a>(source: &impl Source, sampler: impl Fn() -> Sampler<'a>) -> (Fit, usize) {
    let mut coordinator = sampler().coordinate(source).unwrap();
    let mut tasks = coordinator.first_tasks();
    let mut count = 0;
    while let Some(task) = tasks.pop() {
        let result = sampler().work(source, &task).unwrap();
        tasks.extend(coordinator.receive(&result).unwrap());
        count += 1;
    }
    (coordinator.finish(), count)
}

#[track_caller]
fn assert_as_on_one_machine<'a>(source: &impl Source, sampler: impl Fn() -> Sampler<'a>) -> usize {
    let whole = sampler().to_memory(source).unwrap();
    let (apart, tasks) = in_tasks(source, sampler);
    assert!(apart.record.complete);
    assert_eq!(apart.draws.chains, whole.draws.chains);
    assert_eq!(apart.record.chains, whole.record.chains);
    assert_eq!(apart.summary().to_string(), whole.summary().to_string());
    tasks
}

#[test]
fn tasks_make_the_draws_and_the_verdict_of_one_machine() {
    let model = model(TWO_MODES);
    // Nine chains meet as eight and one.
    let tasks = assert_as_on_one_machine(&model, || Sampler::new(settings(9)));
    assert!(tasks > 9);
    let nuts = Settings {
        method: Method::Nuts,
        ..settings(3)
    };
    let tasks = assert_as_on_one_machine(&model, || Sampler::new(nuts.clone()).keep(["r"]));
    assert_eq!(tasks, 3);
}

#[test]
fn a_start_from_an_earlier_fit_can_go_on_after_each_meeting() {
    let model = model(TWO_MODES);
    let earlier = ergode::sample(&model, &settings(2)).unwrap();
    let started = model.starting_from_fit(&earlier.draws, 3).unwrap();
    assert_as_on_one_machine(&started, || Sampler::new(settings(3)));
}

#[test]
fn a_program_that_is_compiled_again_keeps_its_group_together() {
    let model = model(
        "parameters { real x; }
         model { int n = 1; while (n < 3 * abs(x)) n += 1; rep_vector(x, n) ~ normal(0, sqrt(n)); }",
    );
    assert_eq!(
        assert_as_on_one_machine(&model, || Sampler::new(settings(3))),
        1
    );
}

#[test]
fn a_damaged_message_is_refused() {
    let model = model(TWO_MODES);
    let sampler = || Sampler::new(settings(1));
    let mut coordinator = sampler().coordinate(&model).unwrap();
    let result = sampler()
        .work(&model, &coordinator.first_tasks()[0])
        .unwrap();
    let error = coordinator
        .receive(&result[..result.len() / 2])
        .unwrap_err();
    assert!(error.to_string().contains("same version"), "{error}");
}
