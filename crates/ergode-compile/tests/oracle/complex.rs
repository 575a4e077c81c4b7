//! Complex numbers: values against mpmath and against definitions, and
//! gradients against differences.

use crate::programs::{assert_differentiates, draw, model, scattered, shown, with_data};

const POINTS: [[f64; 2]; 4] = [[0.3, -0.4], [-2.5, 1.5], [-1e-9, 2e-9], [40.0, -7.0]];

/// Each function at [`POINTS`], by mpmath at 40 digits.
#[rustfmt::skip]
#[expect(clippy::approx_constant)]
const ELEMENTARY: [(&str, [[f64; 2]; 4]); 16] = [
    ("exp", [[1.2433022950695025, -0.5256597791969788], [0.005806463101551845, 0.08187937460273975], [0.999999999, 1.9999999980000002e-09], [1.7745748330762966e+17, -1.5464496584776835e+17]]),
    ("log", [[-0.6931471805599453, -0.9272952180016123], [1.0700330817481354, 2.601173153319209], [-19.918546880729362, 2.0344439357957027], [3.7039621612797995, -0.17324566645236494]]),
    ("log10", [[-0.3010299956639812, -0.40271919627337316], [0.46470946285714637, 1.1296751469614137], [-8.65051499783199, 0.8835477750576073], [1.6086103278222594, -0.0752396369539134]]),
    ("sqrt", [[0.6324555320336759, -0.31622776601683794], [0.45578281419040484, 1.645520578331163], [2.486028939392892e-05, 4.022479320953552e-05], [6.348538454183526, -0.5513079939987744]]),
    ("sin", [[0.3194787307415647, -0.39240668483263885], [-1.4078516262453895, -1.705858641164467], [-1e-09, 2e-09], [408.55823900916624, 365.6928924285417]]),
    ("cos", [[1.032787884202841, 0.12138561220787393], [-1.8846179444033464, 1.2743144408870997], [1.0, 2e-18], [-365.6935005973323, 408.55755955391294]]),
    ("tan", [[0.261073681841663, -0.41063347084255636], [0.09263783626841987, 0.967786802152774], [-1e-09, 2e-09], [-1.6528942220946658e-06, -1.0000001835789778]]),
    ("sinh", [[0.2804817641764754, -0.4070739913234487], [-0.42797453450615125, 6.116928012369312], [-1e-09, 2e-09], [8.872874165381483e+16, -7.732248292388418e+16]]),
    ("cosh", [[0.9628205308930271, -0.11858578787353008], [0.4337809976077031, -6.035048637766573], [1.0, -2e-18], [8.872874165381483e+16, -7.732248292388418e+16]]),
    ("tanh", [[0.33825474326547145, -0.3811320742724429], [-1.0134287782038935, 0.001927343523745636], [-1e-09, 2e-09], [1.0, -3.575798121471527e-35]]),
    ("asin", [[0.2806295622918058, -0.4051123371780309], [-1.0033627117332509, 1.750148761317515], [-1e-09, 2e-09], [1.39749915259522, -4.396966718274217]]),
    ("acos", [[1.2901667645030908, 0.4051123371780309], [2.574159038528147, -1.750148761317515], [1.5707963277948966, -2e-09], [0.17329717419967655, 4.396966718274217]]),
    ("atan", [[0.3373704711117763, -0.37908687234202215], [-1.2767950250211129, 0.163481616851666], [-1e-09, 2e-09], [1.546543520674705, -0.004242526054615384]]),
    ("asinh", [[0.3189624333048184, -0.3903162045220237], [-1.7776623775066447, 0.5155484357349067], [-1e-09, 2e-09], [4.3972519123558635, -0.1731942027553218]]),
    ("acosh", [[0.4051123371780309, -1.2901667645030908], [1.750148761317515, 2.574159038528147], [2e-09, 1.5707963277948966], [4.396966718274217, -0.17329717419967655]]),
    ("atanh", [[0.2614921387956719, -0.4088225229163511], [-0.29251781316256364, 1.380543138238714], [-1e-09, 2e-09], [0.024261447287367722, -1.5665488561538412]]),
];

#[test]
fn elementary_functions_match_mpmath_in_both_parts() {
    for (name, values) in ELEMENTARY {
        let model = model(&format!(
            "parameters {{ complex z; }} generated quantities {{ complex w = {name}(z); }}"
        ));
        for (point, expected) in POINTS.iter().zip(values) {
            let found = &draw(&model, point)[2..];
            let is_close =
                |(found, expected): (&f64, f64)| (found - expected).abs() <= 1e-13 * expected.abs();
            assert!(
                found.iter().zip(expected).all(is_close),
                "{name}{point:?} is {found:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn special_points_and_branch_cuts_follow_c() {
    assert_eq!(
        shown("", "complex z = -4;", "sqrt(z), sqrt(conj(z)), sqrt(0i)"),
        "(0,2)(0,-2)(0,0)"
    );
    assert_eq!(
        shown(
            "",
            "complex z = -1;",
            "arg(z) / pi(), arg(conj(z)) / pi(), arg(0i)"
        ),
        "1-10"
    );
    assert_eq!(
        shown(
            "",
            "complex z = 2;",
            "get_imag(asin(z)) > 0, get_imag(acos(z)) < 0, get_imag(atanh(z)) > 0"
        ),
        "111"
    );
    assert_eq!(
        shown(
            "",
            "",
            "abs(3e200 + 4e200i) < 6e200, 1e-200i / 1e-200i, tanh(1000 + 0i)"
        ),
        "1(1,0)(1,0)"
    );
    assert_eq!(
        shown(
            "",
            "",
            "0i ^ 2, 0i ^ 0, (1 + 1i) / 0i, proj(to_complex(1, -1 / 0.0))"
        ),
        "(0,0)(1,0)(inf,inf)(inf,-0)"
    );
}

/// A density that depends on both parts of every element of `value`, each with
/// its own weight.
fn weighing(parameters: &str, value: &str) -> String {
    format!(
        "parameters {{ {parameters} }}
         model {{ real w = 0; for (x in {value}) {{ w += 1; target += sin(w) * get_real(x) + cos(w) * get_imag(x); }} }}"
    )
}

#[test]
fn elementary_gradients_hold_on_the_axes_too() {
    let calls = ELEMENTARY.map(|(name, _)| format!("{name}(z)"));
    let others = [
        "abs(z)",
        "arg(z)",
        "norm(z)",
        "z ^ (z + 1)",
        "(z + 2i) / z",
        "polar(norm(z), get_imag(z))",
    ];
    for call in calls.iter().map(String::as_str).chain(others) {
        for point in [[0.6, 0.0], [0.0, 0.7], [-0.8, 0.8]] {
            // The real axis is acosh's branch cut.
            let point = if call == "acosh(z)" {
                [point[0] + 1.0, point[1]]
            } else {
                point
            };
            assert_differentiates(&weighing("complex z;", &format!("{{{call}}}")), |index| {
                point[index as usize]
            });
        }
    }
}

#[test]
fn containers_follow_their_definitions() {
    let of = |parts| {
        shown(
            "",
            "complex_matrix[2, 2] A = [[1, 2i], [3 + 1i, 4]]; complex_vector[2] v = [1i, 2]';",
            parts,
        )
    };
    assert_eq!(
        of("A * v, v' * v, v * v'"),
        "[(0,5),(7,3)](3,0)[[(-1,0),(0,2)],[(0,2),(4,0)]]"
    );
    assert_eq!(
        of("dot_product(v, v), dot_self(v), rows_dot_product(A, A)"),
        "(5,0)(5,0)[(-3,0),(24,6)]"
    );
    assert_eq!(
        of("to_vector(A), A[:, 2], sum(A), prod(A)"),
        "[(1,0),(3,1),(0,2),(4,0)][(0,2),(4,0)](8,3)(-8,24)"
    );
    assert_eq!(
        of("size(A), rows(v'), dims({A}), size({v}), num_elements({v})"),
        "41[1,2,2]12"
    );
    assert_eq!(
        of("append_row(v, 5) + 1, [1, 2]' .* v"),
        "[(1,1),(3,0),(6,0)][(0,1),(4,0)]"
    );
    assert_eq!(
        of("symmetrize_from_lower_tri(A)[1], sum(abs(v' / A * A - v')) < 1e-15"),
        "[(1,0),(3,-1)]1"
    );
    assert_differentiates(
        &weighing(
            "complex_matrix[3, 3] A; complex_vector[3] v; matrix[3, 3] M;",
            "(M * A)' / A * diag_matrix(v ./ A[:, 1]) .^ v[1]",
        ),
        scattered,
    );
}

#[test]
fn parts_are_interleaved_in_data_free_values_and_columns() {
    let source = "data { complex_matrix[1, 2] D; } parameters { complex_matrix[2, 2] A; }
        generated quantities { complex_row_vector[2] r = A[1] + D[1]; }";
    let model = with_data(source, r#"{"D": [[[10, 20], [30, 40]]]}"#).unwrap();
    let names: Vec<_> = model
        .variables()
        .iter()
        .map(|run| run.name.as_str())
        .collect();
    assert_eq!(
        names[..4],
        ["A.1.1.real", "A.1.1.imag", "A.2.1.real", "A.2.1.imag"]
    );
    let point = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    assert_eq!(
        draw(&model, &point),
        [&point[..], &[11.0, 22.0, 35.0, 46.0]].concat()
    );
}

/// Insists that each of some matrix expressions is zero to rounding.
#[track_caller]
fn assert_vanish(statements: &str, residuals: &[&str]) {
    let functions = "complex_matrix star(complex_matrix A) { return conj(A'); }
        complex_matrix off_unitary(complex_matrix U) { return star(U) * U - identity_matrix(cols(U)); }
        complex_matrix jumble(int m, int n) {
          complex_matrix[m, n] A;
          for (i in 1:m) for (j in 1:n) A[i, j] = to_complex(sin(i * i + 3 * j * i), cos(i + j * j * i));
          return A;
        }";
    let sums: Vec<_> = residuals
        .iter()
        .map(|residual| format!("sum(abs({residual}))"))
        .collect();
    let shown = shown(functions, statements, &sums.join(r#", " ", "#));
    assert!(
        shown
            .split(' ')
            .all(|sum| sum.parse::<f64>().is_ok_and(|sum| sum < 1e-9)),
        "{statements}\n{shown}"
    );
}

#[test]
fn fourier_transforms_match_their_definition_at_every_kind_of_length() {
    for n in [0, 1, 2, 7, 11, 32, 60, 97] {
        assert_vanish(
            &format!(
                "int n = {n}; complex_matrix[n, n] F; complex_matrix[n, 2] A = jumble(n, 2);
                 for (j in 1:n) for (k in 1:n) F[j, k] = polar(1, -2 * pi() * ((j - 1) * (k - 1) % n) / n);"
            ),
            &[
                "fft(A[:, 1]) - F * A[:, 1]",
                "inv_fft(F * A[:, 1]) - A[:, 1]",
                "fft2(A) - F * A * [[1, 1], [1, -1]]",
                "inv_fft2(fft2(A)) - A",
            ],
        );
    }
    assert_differentiates(
        &weighing(
            "vector[11] v; complex_matrix[6, 2] A;",
            "append_row(fft(v), to_vector(inv_fft2(A)))",
        ),
        scattered,
    );
}

#[test]
fn decompositions_rebuild_their_matrix() {
    // Among them are complex pairs, a cycle that stalls plain shifts, a
    // defective matrix and singular ones.
    let squares = [
        "jumble(0, 0)",
        "jumble(1, 1)",
        "jumble(9, 9)",
        "get_real(jumble(6, 6))",
        "[[0, 1, 0], [0, 0, 1], [1, 0, 0]]",
        "[[1, 1], [0, 1]]",
        "identity_matrix(3)",
        "rep_matrix(1i, 4, 4)",
        "rep_matrix(0, 2, 2)",
    ];
    for matrix in squares {
        assert_vanish(
            &format!(
                "int n = rows({matrix}); complex_matrix[n, n] A = {matrix}, V, U, T, Q, H = A + star(A); complex_vector[n] l, h;
                 (V, l) = eigendecompose(A); (U, T) = complex_schur_decompose(A); (Q, h) = eigendecompose_sym(H);"
            ),
            &["A * V - diag_post_multiply(V, l)", "columns_dot_self(V) - 1", "U * T * star(U) - A", "off_unitary(U)",
              "diag_post_multiply(Q, h) * star(Q) - H", "off_unitary(Q)"],
        );
    }
    for matrix in squares.into_iter().chain([
        "jumble(7, 3)",
        "jumble(2, 5)",
        "jumble(5, 1) * jumble(1, 3)",
    ]) {
        assert_vanish(
            &format!(
                "tuple(complex_matrix[0, 0], vector[0], complex_matrix[0, 0]) t = svd(0i + {matrix});"
            ),
            &[
                &format!("diag_post_multiply(t.1, t.2) * star(t.3) - {matrix}"),
                "off_unitary(t.1)",
                "off_unitary(t.3)",
            ],
        );
    }
}

#[test]
fn decompositions_have_the_gradients_of_their_values() {
    for value in [
        "eigenvalues(A)",
        "eigenvectors(A)",
        "eigenvalues(get_real(A))",
        "eigenvectors(get_real(A))",
        "eigenvalues_sym(A + conj(A'))",
        "eigenvectors_sym(A + conj(A'))",
        "complex_schur_decompose_t(A)",
        "complex_schur_decompose_u(A)",
        "singular_values(A)",
        "svd_U(A[:, :2])",
        "svd_V(A[:, :2])",
        "svd_U(A[:3])",
        "svd_V(A[:3])",
    ] {
        assert_differentiates(&weighing("complex_matrix[4, 4] A;", value), scattered);
    }
}
