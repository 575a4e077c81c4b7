use super::Data;

fn read(text: &str) -> Result<Data, String> {
    let data = if text.contains("<-") {
        Data::from_rdump(text)
    } else {
        Data::from_json(text.as_bytes())
    };
    data.map_err(|error| error.to_string())
}

fn y(text: &str, dims: &[usize], integer: bool) -> Result<Vec<f64>, String> {
    read(text)?
        .take("y", dims, integer)
        .map_err(|error| error.to_string())
}

#[test]
fn the_last_index_runs_fastest() {
    let expected: Vec<f64> = (1..=12).map(f64::from).collect();
    for text in [
        r#"{"y": [[[1,2],[3,4],[5,6]], [[7,8],[9,10],[11,12]]]}"#,
        "y <- structure(c(1,7,3,9,5,11,2,8,4,10,6,12), .Dim = c(2L, 3L, 2L))",
    ] {
        assert_eq!(y(text, &[2, 3, 2], true).unwrap(), expected);
    }
}

#[test]
fn writers_spellings_give_the_same_values() {
    let cases: &[(&str, &[usize], &[f64])] = &[
        (
            "\u{feff}{\r\n\"y\": [1.0, 2e0, -3]\r\n}\r\n",
            &[3],
            &[1.0, 2.0, -3.0],
        ),
        (
            r#"{"a": {"b": [null, Inf, "é"]}, "c": [[1], 2], "c": 1, "y": 4}"#,
            &[],
            &[4.0],
        ),
        (r#"{"y": [4]}"#, &[], &[4.0]),
        (r#"{"y": 4}"#, &[1], &[4.0]),
        (r#"{"y": [true, false]}"#, &[2], &[1.0, 0.0]),
        (r#"{"y": []}"#, &[0, 3], &[]),
        (r#"{"y": [[], []]}"#, &[2, 0], &[]),
        ("{}", &[0], &[]),
        (
            "\u{feff}# é\r\n\"y\" <-\r\nc(1L, - 2, 3e+0)\r\n",
            &[3],
            &[1.0, -2.0, 3.0],
        ),
        (
            "x <- list(a = 'it\\'s', b = NULL); `y` = 1:-1",
            &[3],
            &[1.0, 0.0, -1.0],
        ),
        (
            "y <- c(a = 1, `b c` = TRUE, 2:3)",
            &[4],
            &[1.0, 1.0, 2.0, 3.0],
        ),
        (
            "y <- structure(1:6, dim = 2:3, dimnames = list(NULL, 'a'))",
            &[2, 3],
            &[1., 3., 5., 2., 4., 6.],
        ),
        (
            "y <- structure(2:1, levels = c('a', 'b'), class = 'factor')",
            &[2],
            &[2.0, 1.0],
        ),
        (
            "y <-\nc(0x1p+1, -0x1.8p+3, 0x0p+0, 0x1fL)\n",
            &[4],
            &[2.0, -12.0, 0.0, 31.0],
        ),
        (
            "f <-\nfunction (x) \n{\ny <- x[[1]] + '}'\n}\nm <-\ny ~ x # )\ny <-\n2\nz <-\n1+2i\n",
            &[],
            &[2.0],
        ),
        ("y <- structure(integer(0), .Dim = c(0, 3))", &[0, 3], &[]),
    ];
    for (text, dims, expected) in cases {
        assert_eq!(y(text, dims, true).as_deref(), Ok(*expected), "{text}");
    }
}

#[test]
fn other_variables_may_have_latin_1_in_their_names_and_text() {
    for (name, bytes) in [
        ("d.json", &b"{\"ann\xe9e\": \"\xe9\", \"y\": 2}"[..]),
        ("d.R", b"ann\xe9e <- '\xe9'\ny <- 2"),
    ] {
        assert_eq!(
            Data::from_bytes(name.as_ref(), bytes)
                .unwrap()
                .take("y", &[], true),
            Ok(vec![2.0])
        );
    }
}

#[test]
fn non_finite_values_are_read_bare_or_quoted() {
    for text in [
        r#"{"y": [NaN, Infinity, -Infinity, 0.5]}"#,
        r#"{"y": [nan, Inf, -Inf, 0.5]}"#,
        r#"{"y": ["NaN", "+inf", "-Infinity", 0.5]}"#,
        "y <- c(NaN, Inf, -Inf, .5)",
    ] {
        assert_eq!(
            format!("{:?}", y(text, &[4], false).unwrap()),
            "[NaN, inf, -inf, 0.5]"
        );
    }
}

#[test]
fn messages_name_the_element_and_the_cause() {
    let cases: &[(&str, &[usize], &str)] = &[
        (
            "{}",
            &[2],
            "`y` is missing from the data; the program declares it as a list of 2 values",
        ),
        (r#"{"Y": 1}"#, &[], "the data has `Y`"),
        (
            r#"{"y": []}"#,
            &[2, 3],
            "`y` is declared as 2 x 3 values, but the data has a list of 0 values",
        ),
        (
            r#"{"y": [1]}"#,
            &[0],
            "`y` is declared as a list of 0 values",
        ),
        (r#"{"y": [[1,2],[3,4],[5,6]]}"#, &[2, 3], "looks transposed"),
        (
            r#"{"y": [1,2,3,4]}"#,
            &[2, 2],
            "not the number of dimensions",
        ),
        (
            r#"{"y": [[1,2],[3]]}"#,
            &[2, 2],
            "`y[2]` has length 1, but the lists before it have length 2",
        ),
        (r#"{"y": [[1,2],3]}"#, &[2, 2], "`y[2]` is a number"),
        (r#"{"y": [1,[2]]}"#, &[2], "`y[2]` is a list"),
        (
            r#"{"y": [[1,2],[null,4]]}"#,
            &[2, 2],
            "`y[2, 1]` is null; Stan has no missing values",
        ),
        (r#"{"y": [1,"NA"]}"#, &[2], "`y[2]` is NA"),
        (
            r#"{"y": [[1,1.5],[3,4]]}"#,
            &[2, 2],
            "`y[1, 2]` is 1.5, but is declared `int`",
        ),
        (r#"{"y": 2147483648}"#, &[], "32-bit"),
        (r#"{"y": NaN}"#, &[], "`y` is NaN"),
        (
            r#"{"y": ["1"]}"#,
            &[1],
            "`y[1]` is the string \"1\"; write it without quotes",
        ),
        (r#"{"y": {"0": 1}}"#, &[1], "`y` is a JSON object"),
        (r#"{"y": 1, "y": 1}"#, &[], "more than once"),
        (
            "{\"a\": Inf,\n \"y\": [1 2]}",
            &[2],
            "line 2, column 10: not valid JSON",
        ),
        (r#"[{"y": 1}]"#, &[], "write a data frame by columns"),
        (r#"{"y": "[1 2]"}"#, &[2], "NumPy's `tolist()`"),
        (
            "y <- structure(list(a = 1:2), class = 'data.frame')",
            &[2, 1],
            "`as.matrix`",
        ),
        (
            "y <- 1\n-2\nx <- 3",
            &[],
            "`y` can't be read as numbers, at line 2, column 1",
        ),
        (
            "y <- structure(c(1, NA, 3, 4, 5, 6), dim = 2:3)",
            &[2, 3],
            "`y[2, 1]` is NA",
        ),
        (
            "y <- structure(1:5, dim = 2:3)",
            &[2, 3],
            "`y` has 5 values",
        ),
        ("y <- structure(1:2, dim = c(-1, 2))", &[2], "not counts"),
        ("y <- matrix(1:4, 2)", &[2, 2], "is a call of `matrix`"),
        (
            "y <- c(1,\n2 3)",
            &[3],
            "line 2, column 3: not valid R dump: expected `,` or `)`",
        ),
        ("y <- 1/2", &[], "line 1, column 7"),
        ("y <- 1:1e18", &[], "200000000 values in all"),
    ];
    for (text, dims, expected) in cases {
        let message = y(text, dims, true).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn inserted_values_must_fill_their_shape() {
    let mut data = Data::default();
    data.insert("x", &[2], [1.0, 2.0]);
    data.insert("y", &[3], [1.0, 2.0]);
    assert_eq!(data.take("x", &[2], false), Ok(vec![1.0, 2.0]));
    assert!(
        data.take("y", &[3], false)
            .unwrap_err()
            .to_string()
            .starts_with("`y` has 2 values")
    );
}

#[test]
fn deep_nesting_is_refused() {
    for (start, level) in [("{\"y\":", "["), ("{\"y\":", "{\"a\":"), ("y <- ", "c(")] {
        let message = read(&(start.to_owned() + &level.repeat(100_000))).unwrap_err();
        assert!(message.contains("nested more than 64 deep"), "{message}");
    }
}

#[test]
fn a_file_cut_short_is_refused() {
    for (text, from) in [
        (
            r#"{"é": {"a": [true, "b"]}, "y": [[1, -Inf], [2.5e-3, 4]]}"#,
            0,
        ),
        (
            "y <- structure(c(é = 1L, -Inf, 2:3), .Dim = c(2, 2), a = 'b')",
            2,
        ),
    ] {
        assert!(y(text, &[2, 2], false).is_ok());
        for end in (from..text.len()).filter(|&end| text.is_char_boundary(end)) {
            assert!(y(&text[..end], &[2, 2], false).is_err(), "{}", &text[..end]);
        }
    }
}

#[test]
fn a_file_that_is_not_plain_text_is_told_so() {
    let utf_16: Vec<u8> = "{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes, cause) in [
        ("data.json.gz", &b"\x1f\x8b\x08"[..], "gzip"),
        ("data.R", &utf_16, "UTF-16"),
    ] {
        let told = Data::from_bytes(name.as_ref(), bytes)
            .unwrap_err()
            .to_string();
        assert!(told.starts_with(name) && told.contains(cause), "{told}");
    }
}
