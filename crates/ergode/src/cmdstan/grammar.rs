//! The arguments of a model executable, with CmdStan's defaults.

use super::arguments::{Argument, ArgumentKind};

fn leaf(name: &'static str, kind: ArgumentKind, default: &'static str) -> Argument {
    Argument {
        name,
        kind,
        default,
        value: default.into(),
        children: Vec::new(),
    }
}

fn group<const N: usize>(name: &'static str, children: [Argument; N]) -> Argument {
    Argument {
        children: children.into(),
        ..leaf(name, ArgumentKind::Group, "")
    }
}

/// The first option is the default.
fn choice<const N: usize>(name: &'static str, options: [Argument; N]) -> Argument {
    let default = options[0].name;
    Argument {
        children: options.into(),
        ..leaf(name, ArgumentKind::Choice, default)
    }
}

fn flag(name: &'static str, default: bool) -> Argument {
    leaf(
        name,
        ArgumentKind::Flag,
        if default { "true" } else { "false" },
    )
}

fn text(name: &'static str, default: &'static str) -> Argument {
    leaf(name, ArgumentKind::Text, default)
}

fn at_least(least: i64, name: &'static str, default: &'static str) -> Argument {
    leaf(name, ArgumentKind::Int(least, i32::MAX.into()), default)
}

fn count(name: &'static str, default: &'static str) -> Argument {
    at_least(1, name, default)
}

fn positive(name: &'static str, default: &'static str) -> Argument {
    leaf(
        name,
        ArgumentKind::Real("above 0", |value| value > 0.0),
        default,
    )
}

fn tolerance(name: &'static str, default: &'static str) -> Argument {
    leaf(
        name,
        ArgumentKind::Real("from 0 up", |value| value >= 0.0),
        default,
    )
}

pub(super) fn arguments() -> Argument {
    let generate = group(
        "generate_quantities",
        [text("fitted_params", ""), count("num_chains", "1")],
    );
    let gradient = group(
        "gradient",
        [positive("epsilon", "1e-6"), positive("error", "1e-6")],
    );
    let diagnose = group("diagnose", [choice("test", [gradient])]);
    let log_prob = [
        text("unconstrained_params", ""),
        text("constrained_params", ""),
        flag("jacobian", true),
    ];
    let laplace = [
        text("mode", ""),
        flag("jacobian", true),
        at_least(0, "draws", "1000"),
        flag("calculate_lp", true),
    ];
    let log_prob = group("log_prob", log_prob);
    let laplace = group("laplace", laplace);
    let methods = [
        sample(),
        optimize(),
        variational(),
        diagnose,
        generate,
        pathfinder(),
        log_prob,
        laplace,
    ];
    let output = [
        text("file", "output.csv"),
        text("diagnostic_file", ""),
        at_least(0, "refresh", "100"),
        leaf("sig_figs", ArgumentKind::Int(-1, 18), "8"),
        text("profile_file", "profile.csv"),
        flag("save_cmdstan_config", false),
    ];
    group(
        "",
        [
            choice("method", methods),
            at_least(0, "id", "1"),
            group("data", [text("file", "")]),
            text("init", "2"),
            group(
                "random",
                [leaf("seed", ArgumentKind::Int(-1, u32::MAX.into()), "-1")],
            ),
            group("output", output),
            at_least(-1, "num_threads", "1"),
        ],
    )
}

fn sample() -> Argument {
    let adapt = [
        flag("engaged", true),
        positive("gamma", "0.05"),
        leaf(
            "delta",
            ArgumentKind::Real("between 0 and 1", |value| value > 0.0 && value < 1.0),
            "0.8",
        ),
        positive("kappa", "0.75"),
        positive("t0", "10"),
        at_least(0, "init_buffer", "75"),
        at_least(0, "term_buffer", "50"),
        at_least(0, "window", "25"),
        flag("save_metric", false),
    ];
    let engines = [
        group("nuts", [count("max_depth", "10")]),
        group("static", [positive("int_time", "6.28319")]),
    ];
    let hmc = [
        choice("engine", engines),
        choice(
            "metric",
            ["diag_e", "unit_e", "dense_e"].map(|name| group(name, [])),
        ),
        text("metric_file", ""),
        positive("stepsize", "1"),
        leaf(
            "stepsize_jitter",
            ArgumentKind::Real("from 0 to 1", |value| (0.0..=1.0).contains(&value)),
            "0",
        ),
    ];
    group(
        "sample",
        [
            at_least(0, "num_samples", "1000"),
            at_least(0, "num_warmup", "1000"),
            flag("save_warmup", false),
            count("thin", "1"),
            group("adapt", adapt),
            choice("algorithm", [group("hmc", hmc), group("fixed_param", [])]),
            count("num_chains", "1"),
        ],
    )
}

/// A group that starts with the settings of a line search.
fn searching<const N: usize>(name: &'static str, others: [Argument; N]) -> Argument {
    let search = [
        positive("init_alpha", "0.001"),
        tolerance("tol_obj", "1e-12"),
        tolerance("tol_rel_obj", "10000"),
        tolerance("tol_grad", "1e-08"),
        tolerance("tol_rel_grad", "1e+07"),
        tolerance("tol_param", "1e-08"),
    ];
    let mut node = group(name, search);
    node.children.extend(others);
    node
}

fn optimize() -> Argument {
    let algorithms = [
        searching("lbfgs", [count("history_size", "5")]),
        searching("bfgs", []),
        group("newton", []),
    ];
    let algorithm = choice("algorithm", algorithms);
    group(
        "optimize",
        [
            algorithm,
            flag("jacobian", false),
            count("iter", "2000"),
            flag("save_iterations", false),
        ],
    )
}

fn variational() -> Argument {
    group(
        "variational",
        [
            choice("algorithm", [group("meanfield", []), group("fullrank", [])]),
            count("iter", "10000"),
            count("grad_samples", "1"),
            count("elbo_samples", "100"),
            positive("eta", "1"),
            group("adapt", [flag("engaged", true), count("iter", "50")]),
            positive("tol_rel_obj", "0.01"),
            count("eval_elbo", "100"),
            at_least(0, "output_samples", "1000"),
        ],
    )
}

fn pathfinder() -> Argument {
    searching(
        "pathfinder",
        [
            count("history_size", "5"),
            count("num_psis_draws", "1000"),
            count("num_paths", "4"),
            flag("save_single_paths", false),
            flag("psis_resample", true),
            flag("calculate_lp", true),
            count("max_lbfgs_iters", "1000"),
            count("num_draws", "1000"),
            count("num_elbo_draws", "25"),
        ],
    )
}
