"""The `ergode` command, which is the same Rust code as the binary."""

from ._command import run


def main() -> None:
    run("ergode._ergode")


if __name__ == "__main__":
    main()
